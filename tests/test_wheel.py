import zipfile

from tests.support.wheel import PROJECT, build_wheel


def files_in(folder, packed_as):
    files = (path for path in (PROJECT / folder).rglob("[!.]*") if path.is_file())
    names = (path.relative_to(PROJECT / folder).as_posix() for path in files)
    return {f"{packed_as}/{name}" for name in names if "__pycache__" not in name}


def test_the_wheel_holds_every_module_and_resource(tmp_path):
    with zipfile.ZipFile(build_wheel(tmp_path)) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    modules = files_in("prioq_gui", "prioq_gui")
    assert packed == modules | files_in("resources", "prioq_gui/resources")
