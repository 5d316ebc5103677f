! An ADIOS 1 program in Fortran: two steps of the group that test_from_adios.py declares.
! Each rank writes a 5 by 2 block, whose element i in step s is 1000 s + 100 rank + i.
program write
    use mpi
    implicit none
    integer :: rank, ranks, step, error, i
    integer(8) :: file
    real(8) :: values(5, 2)

    call mpi_init(error)
    call mpi_comm_rank(mpi_comm_world, rank, error)
    call mpi_comm_size(mpi_comm_world, ranks, error)
    call adios_init("run.xml", mpi_comm_world, error)
    do step = 0, 1
        values = reshape([(1000 * step + 100 * rank + i, i = 0, 9)], [5, 2])
        call adios_open(file, "run", "run.bp", merge("w", "a", step == 0), mpi_comm_world, error)
        call adios_write(file, "rows", 2 * ranks, error)
        call adios_write(file, "first", 2 * rank, error)
        call adios_write(file, "plain", values, error)
        call adios_write(file, "timed", values, error)
        call adios_write(file, "packed", values, error)
        call adios_close(file, error)
    end do
    call adios_finalize(rank, error)
    call mpi_finalize(error)
end program
