from prioq_gui.api.shots import is_superseded, newest_versions
from tests.models.made_up import job as job_view


def shot(number, file, **fields):
    return job_view(number, name=file.rpartition("/")[2], file=file, kind="blender", **fields)


def test_a_project_plays_the_newest_version_of_each_shot_in_order():
    jobs = [
        shot(1, "/p/sh10_v010.blend"),
        shot(2, "/p/sh10_v9.blend"),
        shot(3, "/p/sh9_v1.blend"),
        shot(4, "/p/sh9_v1.blend", draft=True),
        shot(5, "/p/sh9_v1.blend", variant="Side"),
        shot(6, "/p/sh9_v2.blend", state="cancelled"),
        shot(7, "/p/SH2_v1.blend"),
        shot(8, "/p/SH2_v2.blend", draft=True),
    ]
    assert [job.id for job in newest_versions(jobs)] == [8, 3, 5, 1]
    assert [job.id for job in jobs if is_superseded(job, jobs)] == [1, 3, 4, 7]
