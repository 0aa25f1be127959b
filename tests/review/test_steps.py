import re


def shown_step(client):
    return dict(re.findall(r'name="(step|line)" value="(\w+)"', client.get("/steps").text))


def edit(workshop, change):
    workshop.table.write_text("".join(change(workshop.table.read_text().splitlines(keepends=True))))


def test_a_page_from_before_the_table_changed_corrects_the_step_that_it_shows(client, workshop):
    form, recorded = shown_step(client), "friday,open door,monday0.png,monday1.png\n"
    edit(workshop, lambda lines: [lines[0], *lines[7:], *lines[1:7], recorded])
    assert client.post("/steps", data=form | {"outcome": "failed"}).status_code == 303
    lines = workshop.table.read_text().splitlines(keepends=True)
    assert [line for line in lines if "failed" in line] == [
        "tuesday,open valve,tuesday3.png,tuesday4.png,failed\n"
    ]
    assert lines[-1] == recorded


def test_a_step_that_is_gone_is_not_corrected(client, workshop):
    form = shown_step(client)
    edit(workshop, lambda lines: lines[:-1])
    before = workshop.table.read_bytes()
    assert "no longer holds this step" in client.post("/steps", data=form | {"outcome": "failed"}).text
    assert workshop.table.read_bytes() == before


def test_after_rows_moved_no_other_step_is_shown_as_the_doubtful_one_or_as_evidence(client, workshop):
    assert "Line 2: before" in client.get("/skills").text
    edit(workshop, lambda lines: [lines[0], "sunday,open valve,tuesday0.png,monday5.png\n", *lines[1:]])
    assert "rows have changed since training" in client.get("/steps").text
    assert not shown_step(client)
    assert "Line 2: before" not in client.get("/skills").text


def test_relabelling_a_step_that_was_left_out_brings_it_back(client, workshop):
    form = shown_step(client)
    client.post("/steps", data=form | {"outcome": "left out"})
    client.post("/steps", data=form | {"action": "close valve"})
    assert workshop.table.read_text().endswith("tuesday,close valve,tuesday3.png,tuesday4.png,\n")


def test_a_doubtful_step_stays_on_the_page_when_its_neighbour_is_relabelled(client, workshop):
    edit(
        workshop, lambda lines: [line.replace("open valve,tuesday0", "open door,tuesday0") for line in lines]
    )
    assert shown_step(client)["line"] == "11"


def test_any_step_can_be_looked_up_by_its_line(client):
    assert "Line 3, episode monday" in client.get("/steps?line=3").text
    assert "Line 99 holds no step" in client.get("/steps?line=99").text
