import pytest

from prioq_gui.api.farm import LendingTerms, parse_map
from prioq_gui.client.invitations import checked_terms, parse_farm_invitation, parse_invitation
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Passenger
from prioq_gui.service.farm.worker.path_map import PathMap

INVITATION = "prioq-farm://studio:7788/" + "ab" * 32
FROM_WINDOWS = PathMap([("P:\\show", "/mnt/show")])


def test_only_paths_in_a_mapped_folder_change():
    command = ["tool", "p:/SHOW/a b.exr", "--out=P:\\show\\out\\", "P:\\showreel", "a=b"]
    mapped = ["tool", "/mnt/show/a b.exr", "--out=/mnt/show/out/", "P:\\showreel", "a=b"]
    assert FROM_WINDOWS.command(command) == mapped
    line = ["sh", "-c", "P:\\show\\run a/../b"]
    assert FROM_WINDOWS.command(line) == line


def test_news_goes_back_in_the_queue_s_terms():
    made = task_messages.Made(Passenger(path="/mnt/show/f/1.png", size=1, mtime_ns=2), 3.0)
    assert FROM_WINDOWS.for_queue(made).passenger.path == "P:\\show\\f\\1.png"


def test_a_job_s_variables_fill_in_but_never_replace_the_worker_s(monkeypatch, tmp_path):
    monkeypatch.setenv("OWN", "ours")
    submitted = {"OWN": "theirs", "SHOT": "10", "OCIO": "P:\\show", "CACHE": "C:\\Temp"}
    found = PathMap([("P:\\show", str(tmp_path))]).environment(submitted)
    assert [found.get(name) for name in submitted] == ["ours", "10", str(tmp_path), None]


def test_a_map_may_have_quotes_spaces_and_more_equals_signs():
    assert parse_map(' "/mnt/a=b" = P:\\show ') == ("/mnt/a=b", "P:\\show")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"invitation": INVITATION[:-1]}, "Part of that invitation is missing"),
        ({"invitation": "prioq://studio:1/ab/cd"}, "not an invitation to a farm"),
        ({"slots": 0}, "from 1 to 512 slots"),
        ({"maps": ("show=P:",)}, "does not map a folder"),
        ({"listen": "my pc"}, "not an address"),
    ],
)
def test_a_bad_offer_names_its_cause(fields, cause):
    with pytest.raises(BadInputError, match=cause):
        checked_terms(LendingTerms(**{"invitation": INVITATION} | fields))


def test_an_invitation_survives_mail_and_is_not_taken_for_a_guest_s():
    pasted = f"Join: <{INVITATION[:40].upper()}\n> {INVITATION[40:]}>."
    assert parse_farm_invitation(pasted).text == INVITATION
    with pytest.raises(BadInputError, match="not an invitation to a queue"):
        parse_invitation(INVITATION)
