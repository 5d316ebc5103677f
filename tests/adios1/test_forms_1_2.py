"""Programs that were written for ADIOS 1.2."""

import shutil
from pathlib import Path

from processes import run
from toolchains import PROGRAMS, WeirTools, bpls, launch

BP, DART = "03"


def build(source):
    tools = WeirTools(forms_1_2=True)
    tools("gpp.py", shutil.copy((PROGRAMS / source).with_suffix(".xml"), "."))
    return tools.build(PROGRAMS / source)


def test_c_writes_with_and_without_xml_and_reads():
    program = build("forms_1_2.c")
    result = run(*launch(2), program)
    assert result.stdout.splitlines() == [
        "0 1 2 100 101 102 up to 102",
        "0 3 3 0 0 in bins",
        "0 1 2 3 4 5 6 7 8 9 10 11 up to 11",
    ]
    assert result.stderr == "restarted with 102\n"
    assert 'purpose attr = "One row for each rank"' in bpls("by_xml.bp", "-la")

    xml = Path("forms_1_2.xml")
    bins = 'min="0" max="300" count="3"', 'break-points="1, 2.5, 102"'
    xml.write_text(xml.read_text().replace(*bins))
    assert "\n1 2 2 1 in bins\n" in run(*launch(2), program).stdout


def test_fortran_programs_couple_in_memory(serve, start):
    program = build("coupled.F90")
    expected = "1 4 3 2 16 101 102 111 112\n1 4 3 2 16 201 202 211 212\n"
    serve()
    Path("weir.ini").write_text("[plane.bp]\nto = stream:live\nfrom = stream:live\n")
    reader = start(*launch(1), program, BP)
    run(*launch(2), program)
    assert reader.finish().stdout == expected

    Path("weir.ini").unlink()
    reader = start("env", "WEIR_ADIOS_POOL=/p", *launch(1), program, DART)
    run(*launch(2), program)
    assert reader.finish().stdout == expected
    assert not Path("plane.bp").exists()
