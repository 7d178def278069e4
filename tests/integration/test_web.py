"""`sprint web` in a real browser, beside a sprint that is running."""

import shlex
import sys

import pytest

from tests.integration.browser import DESKTOP, OPEN_ALL, OVERFLOW, violations
from tests.integration.needs import program
from tests.integration.test_page import MARKUP
from tests.support.histories import Night
from tests.support.repo import BUILD, boxes, report, wait_file, wait_until
from tests.support.served import Served
from tests.support.web import Web

pytestmark = pytest.mark.integration

AGENT = f"""{BUILD}
case $SPRINT_ITEM in
  asks) echo $SPRINT_FIRING > asks.txt
        [ $SPRINT_FIRING != 1 ] || {report(status="blocked", question="Which one?")} ;;
  code) printf 'rate = 1\\nfee = %s\\n' $SPRINT_FIRING > fees.py
        {report(summary="Added fees.", followups=["Round the fees"])} ;;
  flagged) mkdir -p tests; echo '@skip' > tests/test_a.py
        {report(question="Is that right?", decisions=["No rounding"])} ;;
  slow) echo first words; {wait_file("$HOME/more")}; echo later words; {wait_file("$HOME/go")} ;;
esac"""


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    return expect(locator)


@pytest.fixture
def night(repo, tab):
    """One item is parked, two have landed, `slow` is running, and a worker is free."""
    repo.set_up(boxes("asks", "code", "flagged", "slow"), AGENT, workers=2)
    for _ in range(3):
        repo.fire()
    repo.spawn("fire")
    errors = []
    tab.on("pageerror", errors.append)
    tab.goto(Served(repo).address)
    expect(card(tab, "slow")).to_contain_text("first words")
    yield repo
    assert errors == []


def card(tab, name):
    return tab.locator(".card", has=tab.locator("h3", has_text=name))


def send(place, button, text=None):
    if text is not None:
        place.get_by_role("textbox").fill(text)
    place.get_by_role("button", name=button).click()


def state(repo, name):
    return next(item["state"] for item in repo.json("list")["items"] if item["name"] == name)


def test_live_output_and_telling_and_stopping_a_running_item(night, tab):
    slow = card(tab, "slow")
    (night.home / "more").touch()
    expect(slow).to_contain_text("later words")
    slow.get_by_text("Tell it something").click()
    send(slow, "Tell", "Use euros")
    expect(tab.locator("#notice")).to_contain_text("Its agent is stopped, and goes on")
    wait_until(lambda: "Use euros" in night.prompts[-1])
    send(slow, "Stop this firing")
    expect(tab.locator("#needs").locator(slow)).to_contain_text("parked")
    send(slow, "Just try again")
    expect(tab.locator("#to-do").locator(slow)).to_contain_text("open")


def test_answering_dismissing_accepting_and_adding(night, tab):
    send(card(tab, "asks"), "Answer", "The blue one")
    expect(tab.locator("#to-do")).to_contain_text("You said: The blue one")
    assert night.fire().item == "asks" and "The blue one" in night.prompts[-1]
    expect(tab.locator("#built")).to_contain_text("asks")  # without loading the page again

    needs = tab.locator(".needs > li")
    send(needs.filter(has_text="new skip"), "Dismiss")
    expect(needs.filter(has_text="new skip")).to_have_count(0)
    send(question := needs.filter(has_text="Is that right?"), "Change nothing", "No, round it")
    expect(question.get_by_role("alert")).to_contain_text("would drop your answer")
    send(question, "Answer")
    expect(card(tab, "flagged")).to_contain_text("You said: No, round it")
    send(tab.locator("#follow-ups"), "Add to the backlog")
    expect(tab.locator("#follow-ups")).to_have_count(0)
    tab.get_by_text("Add an item").click()
    tab.locator("#add textarea").fill("tax — add the tax")
    tab.locator("#add button").dblclick()
    expect(card(tab, "add the tax")).to_be_visible()
    tab.locator("#inbox summary").click()
    send(tab.locator("#inbox"), "Mark as read")
    expect(tab.locator("#inbox")).to_have_count(0)
    assert night.read().endswith(boxes("flagged", "slow", "Round the fees", "tax — add the tax"))


def test_pausing_resuming_and_stopping_the_schedule(night, tab):
    night.sprint("start")
    for button, now in (("Pause", "paused"), ("Resume", "running")):
        send(tab, button)
        expect(tab.locator(f".state .{now}")).to_be_visible()
        assert night.json("status")["state"] == now
    assert b"sprint" in night.crontab
    send(tab, "Stop the schedule")
    expect(tab.get_by_text("Next run at")).to_have_count(0)
    assert night.json("status")["schedule"] is None


def test_a_comment_on_a_line_becomes_a_revision_that_quotes_it(night, tab):
    code = card(tab, "code")
    code.get_by_text("Diff: 2 files").click()
    file = code.locator("[data-path='fees.py']")
    file.get_by_label("Comment on line 1").focus()
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    send(file, "Ask for a revision", "Make it a setting")
    expect(tab.locator("#to-do").locator(code)).to_be_visible()
    expect(file).to_be_in_viewport()  # although its card has moved
    code.get_by_text("Correct or reject").click()
    code.get_by_role("textbox").fill("A draft")
    code.get_by_role("textbox").blur()
    assert night.fire().revises == 2
    place = f"About line 2 of fees.py, in {night.firings()[1].commit[:12]}:"
    assert f"{place}\n```\nfee = 2\n```\nMake it a setting" in night.prompts[-1]
    expect(code).to_contain_text("History: 1 revised")
    expect(code.get_by_role("textbox")).to_have_value("A draft")
    expect(code.get_by_role("button", name="Reject")).to_have_text("Reject firing 5")


def test_an_error_stands_beside_its_form_with_the_text_and_then_rejecting_works(night, tab):
    code = card(tab, "code")
    code.get_by_text("Correct or reject").click()
    form = code.locator("form", has_text="Reject firing 2")  # a running revert has a form too
    night.commit("Build on it", {"fees.py": "rate = 2\n"})
    send(form, "Reject firing 2", "Wrong rate")
    expect(form.get_by_role("alert")).to_contain_text("firing 2 stays")
    night.sprint("add", "another")
    expect(card(tab, "another")).to_be_visible()  # the page has been replaced since
    expect(form.get_by_role("textbox")).to_have_value("Wrong rate")
    expect(form.get_by_role("alert")).to_contain_text("fees.py")
    night.git("revert", "--no-edit", "HEAD~1")
    send(form, "Reject firing 2")
    expect(tab.locator("#to-do").locator(code)).to_contain_text("Wrong rate")
    assert state(night, "code") == "open" and not (night.root / "fees.py").exists()


def test_merging_another_sprint_from_the_list_of_projects(night, tab):
    night.commit("Plan", {"plans/search.md": boxes("find")})
    night.sprint("new", "search", "plans/search.md")
    night.sprint("-s", "search", "run")
    tab.get_by_role("link", name="All projects").click()
    assert violations(tab) == []
    tab.get_by_role("link", name="search").click()
    tab.get_by_label("As one commit").check()
    send(tab, "Merge")
    expect(tab.locator(".state")).to_contain_text("merged into main")
    assert night.read("find.txt") and not night.git("log", "--merges")


def test_axe_finds_nothing_and_a_phone_never_scrolls_sideways(night, tab):
    tab.evaluate(OPEN_ALL)
    card(tab, "code").get_by_label("Comment on line 2").click()
    send(card(tab, "asks"), "Answer")
    expect(card(tab, "asks").get_by_role("alert")).to_have_text("write a text first")
    assert violations(tab) == [] and tab.evaluate(OVERFLOW) == 0


def test_folded_cards_load_when_a_link_leads_to_one_or_the_list_is_opened(repo, tab):
    night = Night(repo.set_up(boxes("x")))
    for n in range(1, 41):
        night.land(n, f"item{n}", (n, n + 1))
    night.save().git("reset", "-q", "--hard")
    address = Served(repo).address
    tab.goto(address)
    assert card(tab, "item40").count() == 0
    tab.get_by_role("heading", name="Timeline").click()
    tab.locator("a.bar[title^='Firing 40:']").click()
    expect(card(tab, "item40")).to_be_in_viewport()
    tab.goto(address)
    tab.locator("#more-built > summary").click()
    expect(card(tab, "item40")).to_be_visible()


def test_an_agents_text_stays_text_and_nothing_else_is_fetched(repo, tab):
    said = report(summary=MARKUP, question=MARKUP, decisions=[MARKUP], followups=[MARKUP])
    quoted = shlex.quote(MARKUP)
    script = f"echo {quoted}; echo {quoted} > '\"><img id=evil>.html'; {said}"
    evidence = f'echo {quoted} > "$SPRINT_EVIDENCE/page.html"'
    repo.set_up(boxes(MARKUP), script, verify=evidence).fire()
    server, requests = Served(repo), []
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_viewport_size(DESKTOP)
    tab.goto(server.address)
    tab.evaluate(OPEN_ALL)
    for place in ("#needs", "#follow-ups", ".decided", "[data-diff]", "[data-output]"):
        expect(tab.locator(place).first).to_contain_text(MARKUP)
    assert tab.locator("#evil, body script, img, [onerror]").count() == 0
    tab.get_by_role("link", name="page.html").click()
    expect(tab.locator("body")).to_have_text(MARKUP)
    assert {url.split("/")[2] for url in requests} == {f"127.0.0.1:{server.port}"}


def test_a_server_on_another_port_gets_no_cookie_and_can_send_no_form(repo, tab):
    server = Served(repo.set_up(boxes("a")))
    tab.goto(server.address)
    page = tab.url
    with Web() as other:
        assert tab.goto(other.url).request.header_value("cookie") is None
        options = {"method": "POST", "mode": "no-cors", "credentials": "include"}
        with tab.expect_request(f"{page}do/pause"):
            request = [f"{page}do/pause", options | {"body": '{"rendering": ""}'}]
            tab.evaluate("request => fetch(...request).catch(() => {})", request)
    assert repo.json("status")["state"] == "ready"


def test_a_sandboxed_agent_finds_no_token_and_is_refused(repo):
    (repo.home / "bin/bwrap").symlink_to(program("bwrap"))
    server = Served(repo.set_up(boxes("a")))
    profile = repo.home / ".config/chromium"
    profile.mkdir(parents=True)
    (profile / "History").write_text(server.address)
    (repo.home / "readable").write_text("an ordinary file")
    ask = f"import urllib.request as r; r.urlopen('http://127.0.0.1:{server.port}/')"
    places = f"/proc/[0-9]*/environ /proc/[0-9]*/cmdline ~ {repo.root}"
    look = f'grep -rah . {places} > found; {sys.executable} -c "{ask}" 2>> found; true'
    readable = [sys.prefix, sys.base_prefix, str(repo.root)]
    repo.configure(agent_command=look, sandbox={"read": readable})
    assert repo.fire().outcome == "landed"
    found = (repo.root / "found").read_bytes().decode(errors="replace")
    assert "an ordinary file" in found and "HTTP Error 403" in found
    assert server.token not in found and server.path not in found
