import json
import re

import pytest

from prioq_gui.common.errors import BadInputError
from prioq_gui.service.alerts.formats import Message, post_for
from prioq_gui.service.alerts.sentences import one_line
from prioq_gui.service.alerts.urls import format_of, parse_url

MARKUP = "<!channel> @everyone [x](http://a.test) <@U1> *b* a&b"
URL = "https://hook.test/a?thread_id=1"


def body_for(kind, heading, lines=()):
    return json.loads(post_for(URL, kind, Message("failed", heading, [*lines])).body)


def visible(text):
    return text.replace("\u200b", "")


@pytest.mark.parametrize("kind", ["slack", "discord", "teams", "webhook"])
def test_no_mention_or_link_survives(kind):
    sent = json.dumps(body_for(kind, MARKUP, [MARKUP]))
    assert not re.search(r"<!|<@|@everyone|\]\(", sent)


def test_each_service_shows_the_name_as_it_is():
    slack, discord = body_for("slack", MARKUP), body_for("discord", MARKUP)
    assert (
        visible(slack["text"])
        == "&lt;!channel&gt; @everyone [x](http://a.test) &lt;@U1&gt; *b* a&amp;b"
    )
    assert slack["mrkdwn"] is False
    assert re.sub(r"\\(.)", r"\1", visible(discord["content"])) == MARKUP
    assert r"\*b\*" in discord["content"] and discord["allowed_mentions"] == {"parse": []}
    (block,) = body_for("teams", MARKUP)["attachments"][0]["content"]["body"]
    assert [(run["type"], visible(run["text"])) for run in block["inlines"]] == [
        ("TextRun", MARKUP)
    ]
    assert post_for(URL, "ntfy", Message("done", MARKUP, [])).body.decode() == MARKUP
    assert post_for(URL, "discord", Message("done", "a", [])).url == f"{URL}&wait=true"


@pytest.mark.parametrize("letter", ["&", "*", "🎬", '"', "<!"])
def test_the_longest_messages_fit_and_count_what_is_left_out(letter):
    line = one_line(letter * 5000)
    for heading, lines in ((line, []), ("40 jobs failed.", [line] * 40)):
        content, message = (
            body_for("discord", heading, lines)["content"],
            Message("", heading, lines),
        )
        assert len(content.encode("utf-16-le")) <= 2 * 2000
        assert len(body_for("slack", heading, lines)["text"]) <= 4000
        assert len(post_for(URL, "ntfy", message).body) < 4096
        assert len(post_for(URL, "teams", message).body) < 28_000
    assert content.endswith(f"and {40 - content.count('•')} more")


@pytest.mark.parametrize(
    ("pasted", "kind"),
    [
        (" <https://hooks.slack.com/services/T/B/x>\n", "slack"),
        ("“https://discord.com/api/webhooks/1/x”", "discord"),
        ("'HTTPS://prod-1.westus.logic.azure.com:443/workflows/x?sig=y'", "teams"),
        ("https://a.b.environment.api.powerplatform.com/powerautomate/x", "teams"),
        ("ntfy.sh/renders", "ntfy"),
        ("https://hooks.slack.com.other.test/x", "webhook"),
    ],
)
def test_a_pasted_url_is_read_and_shows_its_service(pasted, kind):
    assert format_of(parse_url(pasted)) == kind


@pytest.mark.parametrize(
    "pasted",
    [
        "",
        "file:///SECRET",
        "https://a.test/SECRET x",
        "https://a.test/SECRET…",
        "https://ntfy.sh/",
        "http://[/SECRET",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(pasted):
    with pytest.raises(BadInputError) as refusal:
        parse_url(pasted)
    assert "SECRET" not in str(refusal.value)
