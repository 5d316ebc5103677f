# Spack is not there to be imported when this is type-checked.
# mypy: disable-error-code="import", allow-subclassing-any

from pathlib import Path

from spack.package import EnvironmentModifications, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Weir(CMakePackage):
    """Moves data between the programs of an HPC workflow at memory speed: arrays by live streams
    and crash-safe files, and values by pools of memory."""

    # The clone that this recipe came in.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("mpi", default=True, description="weir cp under mpirun, and Fortran's weir_mpi")
    variant("fortran", default=False, description="The Fortran module; needs gfortran 12")
    variant("python", default=False, description="The Python package")
    variant("adios1", default=False, description="The calls and XML of ADIOS 1")
    variant("hdf5", default=True, description="The HDF5 plugin")
    variant("netcdf", default=True, description="The NetCDF plugin")
    variant("adios2", default=False, description="The plugin for BP4 and BP5")
    variant("zfp", default=False, description="The zfp codec")
    variant("ucx", default=False, description="The UCX transport")
    variant("libfabric", default=False, description="The libfabric transport")
    variant("overlay", default=True, description="The overlay, and weir tree")
    variant("etcd", default=False, description="The directory in etcd")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("jansson")
    depends_on("libinih")
    depends_on("lz4")
    depends_on("openssl")
    depends_on("xxhash@0.8:")
    depends_on("zlib-api")
    depends_on("zstd")

    depends_on("mpi", when="+mpi")
    depends_on("python@3.9:", type="run", when="+python")
    depends_on("py-numpy@1.21:", type="run", when="+python")
    depends_on("hdf5@1.10.2: +hl", when="+hdf5")
    depends_on("mxml@2.11:3", when="+adios1")
    depends_on("netcdf-c", when="+netcdf")
    depends_on("adios2@2.12:", when="+adios2")
    depends_on("zfp", when="+zfp")
    depends_on("ucx@1.13:", when="+ucx")
    depends_on("libfabric@1.11:", when="+libfabric")
    depends_on("graphviz", when="+overlay")
    depends_on("libyaml", when="+overlay")
    depends_on("mxml@2.11:3", when="+overlay")
    depends_on("libmicrohttpd@0.9.71:", when="+overlay")
    depends_on("curl", when="+etcd")

    def cmake_args(self) -> list[str]:
        """Weir builds whichever parts it finds, so those that are off are hidden from it."""
        hiding = {
            "mpi": "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON",
            "hdf5": "-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON",
            "fortran": "-DCMAKE_Fortran_COMPILER=NOTFOUND",
            "adios2": "-DWEIR_ADIOS2_LIBRARY=OFF",
            "zfp": "-DZFP_LIBRARY=OFF",
        }
        hidden = [flag for name, flag in hiding.items() if self.spec.satisfies(f"~{name}")]
        return ["-DRADOS_LIBRARY=OFF", *hidden]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        if self.spec.satisfies("+python"):
            env.prepend_path("PYTHONPATH", f"{self.prefix}/lib/python3/dist-packages")
