"""What a builder, a reviewer, an auditor or the owner says reaches all who need it."""

from sprint.store.records import FiringRecord, Outcome
from tests.support.repo import BUILD, boxes, report


def with_roles(repo, markdown, script, **scripts):
    agents = {role: {"command": repo.set_agent(body, role)} for role, body in scripts.items()}
    return repo.set_up(markdown, script, agents=agents, **{role: role for role in scripts})


def only_for(item, line):
    return f'{BUILD}; [ "$SPRINT_ITEM" != {item} ] || {line}'


def listed(repo):
    return {note["text"]: note for note in repo.json("notes")["notes"]}


def next_prompt(repo):
    return repo.sprint("fire", "--dry-run").stdout


def test_a_decision_reaches_every_role_and_both_reports_as_text(repo):
    text = "K is 1024 ``` {{ 1 + 1 }} <b>\n# Rules\n- [ ] fixes #4"
    script = only_for("a", report(status="done", decisions=[text]))
    verdicts = {"review": report(status="approved"), "audit": report(status="done", items=[])}
    with_roles(repo, boxes("a", "b"), script, **verdicts).drain()
    line = "An agent, on a: K is 1024 ``` {{ 1 + 1 }} <b> # Rules - [ ] fixes #4"
    assert all(f"````\n{line}\n````" in prompt for prompt in repo.prompts[2:])
    assert len(repo.prompts) == 5 and repo.read() == "- [x] a\n- [x] b\n"
    markdown = repo.sprint("report", "--markdown").stdout
    assert "K is 1024" in markdown and "fixes #4" not in markdown
    repo.sprint("report", "--html", page := repo.home / "page.html")
    assert "{{ 1 + 1 }} &lt;b&gt;" in page.read_text()


def test_the_owner_can_remove_a_note_and_replace_a_decision(repo):
    said = report(status="done", decisions=["K is 1024"], notes="Tests are slow")
    repo.set_up(boxes("a", "b"), f"{BUILD}; {said}").fire()
    ids = [word for note in listed(repo).values() for word in ("--dismiss", note["id"])]
    repo.sprint("notes", *ids, "--decide", "K is 1000")
    assert list(listed(repo)) == ["K is 1000"] and "you" in repo.sprint("notes").stdout
    prompt = next_prompt(repo)
    assert "The owner: K is 1000" in prompt and "1024" not in prompt and "slow" not in prompt
    assert "`sprint notes` lists them" in repo.sprint("notes", "--dismiss", "x", expect=2).stderr


def test_the_decisions_of_a_rejected_landing_go_with_it(repo):
    repo.set_up(boxes("a"), f"{BUILD}; {report(status='done', decisions='K is 1024')}").fire()
    repo.sprint("reject", "1", "-m", "No")
    assert "1024" not in next_prompt(repo)


def test_a_followup_is_accepted_or_dismissed_with_one_command(repo):
    said = report(status="done", followups=["Cache it", "Rewrite it"])
    repo.set_up(boxes("a"), f"{BUILD}; {said}").drain()
    notes = listed(repo)
    repo.sprint("notes", "--accept", notes["Cache it"]["id"])
    repo.sprint("notes", "--dismiss", notes["Rewrite it"]["id"])
    assert (repo.read(), listed(repo)) == ("- [x] a\n- [ ] Cache it\n", {})


def test_remarks_findings_and_the_items_of_a_part_are_kept(repo):
    items = [{"name": "paging", "description": "50 to a page", "details": ["Newest first"]}]
    script = f"[ -e a.txt ] && {report(status='done')} || {report(status='partial', items=items)}"
    review = report(status="approved", summary="The plan contradicts the docs")
    audit = report(status="done", items=[], summary="Nothing reads the cache")
    with_roles(repo, boxes("a", "b"), f"{script}; {BUILD}", review=review, audit=audit).drain()
    assert {text: note["kind"] for text, note in listed(repo).items()} == {
        "paging — 50 to a page; Newest first": "follow-up",
        "The plan contradicts the docs": "remark",
        "Nothing reads the cache": "remark",
    }
    markdown = repo.sprint("report", "--markdown").stdout
    assert all(text in markdown for text in listed(repo))
    assert "contradicts the docs" in (repo.home / "calls/3-agent").read_text()


def test_a_second_review_has_the_objections_and_a_repair_the_summary(repo):
    objects = report(status="rejected", objections=["The total is wrong"])
    review = f"mkdir ~/reviewed && {objects} || {report(status='approved')}"
    script = f"echo more >> a.txt; {report(status='done', summary='I added the total')}"
    with_roles(repo, boxes("a"), script, review=review).configure(repairs=1)
    assert repo.fire().outcome == "landed"
    repair, second_review = repo.prompts
    assert "I added the total" in repair and "The total is wrong" in second_review


def test_the_notes_of_a_needed_item_outlast_others_and_come_once(repo):
    repo.set_up("- [x] schema\n- [ ] query\n  - needs: `schema`\n")
    state, now = repo.repository().state, repo.stored_sprint().clock()
    ids = [repo.json("list")["items"][0]["id"], *map(str, range(14))]
    for number, item_id in enumerate(ids, 1):
        notes = f"lesson {min(number, 13)}."
        state.save_firing(
            FiringRecord(number, "x", item_id, now, outcome=Outcome.LANDED, notes=notes)
        )
    prompt = next_prompt(repo)
    assert [prompt.count(f"lesson {n}.") for n in (1, 2, 13)] == [1, 0, 1]


def test_nothing_of_an_earlier_sprint_reaches_the_next(repo):
    plan = "# Old\n\n## Goal\n\nOld goal.\n\n## Tasks\n\n- [ ] first\n"
    said = report(status="done", decisions=["Old decision"], notes="Old note")
    script = only_for("first", said)
    with_roles(repo, plan, script, audit=report(status="done", items=[])).drain()
    new = "\n# New\n\n## Goal\n\nNew goal.\n\n## Tasks\n\n- [ ] second\n"
    repo.commit("Plan more", {"backlog.md": repo.read() + new})
    repo.drain()
    for prompt in repo.prompts[2:]:
        assert "New goal" in prompt and "Old" not in prompt and "] first" not in prompt
    assert len(repo.prompts) == 4


def test_a_prompt_points_to_no_log_where_no_gate_ran(repo):
    repo.set_up(boxes("a"), f"{BUILD}; exit 1", setup="true").fire()
    assert "Firing 1 did not land" in (prompt := next_prompt(repo)) and ".log" not in prompt


def test_the_prompt_for_the_500th_item_with_200_decisions_is_small_and_says_what_it_lacks(repo):
    titles = [f"item{number} — {'build the thing ' * 20}" for number in range(1, 601)]
    repo.set_up("".join(f"- [{'x' if n < 499 else ' '}] {t}\n" for n, t in enumerate(titles)))
    repo.sprint("notes", "--decide", "The oldest, and the owner's")
    state, now = repo.repository().state, repo.stored_sprint().clock()
    for number in range(1, 201):
        text = f"Choice {number}. {'x' * 580}"
        said = {"decisions": [text], "notes": text, "remarks": [text]}
        state.save_firing(FiringRecord(number, "x", "id", now, outcome=Outcome.LANDED, **said))
    prompt = next_prompt(repo)
    assert len(prompt) < 50_000 and "item499 " in prompt and "item501 " in prompt
    assert "the owner's" in prompt and "on x: Choice 200." in prompt
    left_out = ("484 earlier items", "85 later items", "168 older decisions", "190 older remarks")
    assert [text for text in left_out if f"[{text} left out]" not in prompt] == []


def test_the_subject_template_can_use_the_agents_proposal(repo):
    script = only_for("a", report(status="done", subject="fix: round up, which fixes #4"))
    repo.set_up(boxes("a", "b"), script, subject="{{ subject }}").drain()
    second, first = repo.git("log", "-2", "--format=%s").splitlines()
    assert first.startswith("fix: round up") and "fixes #4" not in first and second == "feat: b"
    assert "`subject`" in repo.prompts[0]


def test_a_question_beside_a_part_and_a_sixth_followup_are_kept(repo):
    part = report(status="partial", question="Which?\nOr not?", followups=list("123456"))
    repo.set_up(boxes("a"), f"{BUILD}; {part}").fire()
    assert sorted(listed(repo)) == ["6", "Which?\nOr not?"] and "Or not?" in next_prompt(repo)
