"""The pages, and what their forms do."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from flask import (
    Blueprint,
    Flask,
    Response,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue

from cefito_core.bundle.amending import declarations
from cefito_core.bundle.folder import check_parts
from cefito_core.data.limits import MAX_PICTURE_BYTES
from cefito_core.data.media.pictures import decode_picture
from cefito_core.data.table.correcting import correct_step
from cefito_core.data.table.outcomes import parse_outcome
from cefito_core.errors import CefitoError, DataError, RequestError
from cefito_core.review import answers
from cefito_core.review.bundle import Bundle
from cefito_core.review.cell import Cell, survey
from cefito_core.review.doubtful import doubtful_steps
from cefito_core.review.figures import Views, by_camera, jpeg
from cefito_core.review.server import keep_local
from cefito_core.review.skills import cards, evidence_of, quoted
from cefito_core.review.table import Table, key_of
from cefito_core.review.trial import try_out

_SAMPLES = 6
pages = Blueprint("pages", __name__)


def create_app(bundle: Path, data: Path | None = None) -> Flask:
    """Raises `CefitoError` if the bundle or the dataset cannot be opened, or they do not belong together."""
    opened, table = Bundle(bundle), None if data is None else Table(data)
    check_parts(bundle, opened.manifest)
    if table:
        table.check_fits(opened.manifest)
    app = Flask(__name__)
    cameras = len(opened.manifest.cameras) or 1
    app.config.update(BUNDLE=opened, TABLE=table, MAX_CONTENT_LENGTH=2 * cameras * MAX_PICTURE_BYTES)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals["key_of"] = key_of
    app.jinja_env.filters["quoted"] = quoted
    keep_local(app)
    app.register_blueprint(pages)
    return app


@pages.before_request
def _look_again() -> None:
    """Each request works on the files as they are when it arrives."""
    config = current_app.config
    g.table = config["TABLE"] = config["TABLE"] and config["TABLE"].latest()
    if request.endpoint != "pages.picture":
        g.bundle = config["BUNDLE"] = config["BUNDLE"].latest()


@pages.errorhandler(CefitoError)
@pages.errorhandler(OSError)
def _failed(error: Exception | str, status: int = 409) -> ResponseReturnValue:
    template = "message.html" if request.endpoint == "pages.plan" else "base.html"
    return render_template(template, error=str(error)), status


@pages.errorhandler(413)
def _too_large(_: Exception) -> ResponseReturnValue:
    return _failed(f"A picture is larger than {MAX_PICTURE_BYTES >> 20} MB, the limit.", 413)


@pages.errorhandler(500)
def _crashed(_: Exception) -> ResponseReturnValue:
    return _failed("This is a fault in CEFITO. The terminal that runs `cefito review` has the details.", 500)


@pages.get("/")
def cell() -> str:
    found, error = Cell(), ""
    if _has_pictures():
        try:
            found = survey(g.bundle, g.table)
        except CefitoError as fault:
            error = str(fault)
    return _page("cell.html", cell=found, error=error)


@pages.get("/skills")
def skills() -> str:
    return _page("skills.html", cards=cards(g.bundle, g.table))


@pages.get("/questions")
def questions(error: str = "") -> str:
    manifest = g.bundle.manifest
    said = [(one, answers.given(one, manifest.knowledge)) for one in g.bundle.all_questions]
    return _page(
        "questions.html",
        asked=[(one, evidence_of(manifest.cell, one.text, g.table)) for one in g.bundle.open_questions],
        answered=[(one, yes) for one, yes in said if yes is not None],
        declared=declarations(manifest),
        error=error,
    )


@pages.post("/questions")
def answer() -> ResponseReturnValue:
    yes = {"yes": True, "no": False}.get(request.form["answer"])
    question = next((one for one in g.bundle.all_questions if one.text == request.form["question"]), None)
    if yes is None:
        abort(400, "The answer is yes or no.")
    if question is None:
        return questions("The bundle was trained again, and no longer asks this. Nothing was changed."), 409
    try:
        answers.answer(g.bundle.folder, _table().path.parent, question, yes)
    except DataError as error:
        return questions(f"The answer was not saved.\n{error}"), 409
    except (CefitoError, OSError) as error:
        return questions(str(error)), 409
    return redirect(url_for(".questions", saved=question.text), 303)


@pages.get("/steps")
def steps(error: str = "") -> str:
    line = request.args.get("line", type=int)
    chosen = g.table.rows.get(line) if g.table else None
    if line is not None and chosen is None:
        error = error or f"Line {line} holds no step."
    return _page("steps.html", chosen=chosen, error=error)


@pages.post("/steps")
def correct() -> ResponseReturnValue:
    form = request.form
    try:
        table = _table()
        row = table.find(form["step"], form.get("line", 0, type=int))
        outcome = parse_outcome(form["outcome"]) if "outcome" in form else "" if row.left_out else None
        correct_step(table.path, row.step, action=form.get("action"), outcome=outcome)
    except (CefitoError, OSError) as error:
        return steps(str(error)), 409
    line = row.step.line
    chosen = None if any(one.line == line for one in g.bundle.suspects) else line
    return redirect(url_for(".steps", line=chosen, saved=line, _anchor=f"line-{line}"), 303)


@pages.get("/try")
def attempt() -> str:
    episodes = g.table.dataset.episodes if _has_pictures() else ()
    recorded = [step for episode in episodes for step in episode.steps]
    return _page("try.html", samples=recorded[:: max(1, len(recorded) // _SAMPLES)][:_SAMPLES])


@pages.post("/try")
def plan() -> str:
    start, goal = _dropped("start"), _dropped("goal")
    if not start and request.form.get("sample"):
        ((_, views),) = _table().views([_table().find(request.form["sample"]).step.before])
        start = by_camera(g.bundle, views)
    if not start:
        raise RequestError("Drop in a picture of the scene first.")
    wants = [want for name, want in request.form.items() if name.startswith("want-") and want]
    trial = try_out(g.bundle, start, goal, wants)
    return render_template("trial.html", trial=trial, manifest=g.bundle.manifest)


@pages.get("/pictures/<key>/<any(before, after):side>/<int:camera>.jpg")
def picture(key: str, side: str, camera: int) -> Response:
    frame = getattr(_table().find(key).step, side)
    if not _has_pictures() or camera >= len(frame.views):
        abort(404)
    ((_, views),) = _table().views([frame])
    return Response(jpeg(list(views.values())[camera]), mimetype="image/jpeg")


def _page(template: str, **values: Any) -> str:
    return render_template(
        template,
        bundle=g.bundle,
        manifest=g.bundle.manifest,
        table=g.table,
        doubtful=doubtful_steps(g.bundle, g.table),
        **values,
    )


def _table() -> Table:
    table: Table | None = g.table
    if table is None:
        raise RequestError("This needs the dataset. Start `cefito review` again with --data DATA.")
    return table


def _has_pictures() -> bool:
    return bool(g.table and g.table.has_pictures)


def _dropped(side: str) -> Views:
    """The uploaded pictures of the start or the goal, by camera: all or none."""
    cameras = g.bundle.manifest.cameras or ("",)
    files = {camera: request.files.get(f"{side}-{number}") for number, camera in enumerate(cameras)}
    views = {
        camera: decode_picture(file.read(), f"'{file.filename}'") for camera, file in files.items() if file
    }
    return by_camera(g.bundle, views) if views else {}
