"""The same three steps of a 10 Hz video `rec.mp4`, as each label tool exports them."""

import csv
import io
import json

from pympi.Elan import Eaf

STEPS = [("open", 5, 25), ("put red", 25, 45), ("close", 45, 55)]
TIMED = [(name, start / 10, end / 10) for name, start, end in STEPS]


def table(rows, separator="\t"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def boris_aggregated(steps=TIMED, separator="\t", offset=0, source="player #1:C:/Users/lab/rec.mp4"):
    header = (
        "Observation id,Source,Time offset (s),Subject,Behavior,Modifier #1,Behavior type,Start (s),Stop (s)"
    )
    rows = [
        [
            "a",
            source,
            offset,
            "arm",
            *f"{name} None".split()[:2],
            "STATE",
            f"{start + offset:.3f}",
            f"{end + offset:.3f}",
        ]
        for name, start, end in sorted(steps)
    ]
    return table([header.split(","), *rows], separator)


def boris_events(old):
    events = [(start, name, "START") for name, start, _ in TIMED] + [
        (end, name, "STOP") for name, _, end in TIMED
    ]
    events = sorted([*events, (1.0, "beep", "POINT")])
    if old:
        above = [
            ["Observation id", "a"],
            [],
            ["Player #1", "/home/lab/rec.mp4"],
            ["Time offset (s)", "1.0"],
            [],
        ]
        header = ["Time", "Media file path", "Subject", "Behavior", "Status"]
        return table(
            [*above, header, *([time + 1, "/home/lab/rec.mp4", "", *rest] for time, *rest in events)]
        )
    header = ["Observation id", "Behavior", "Behavior type", "Time", "Media file name"]
    return table([header, *(["a", name, status, time, "rec.mp4"] for time, name, status in events)], ",")


def boris_project():
    events = [[time, "", *f"{name} ".split(" ")[:2], "", 0] for name, *times in TIMED for time in times]
    codes = {str(n): {"code": name.split()[0], "type": "State event"} for n, (name, _, _) in enumerate(TIMED)}
    seen = {"type": "MEDIA", "file": {"1": ["rec.mp4"], "2": []}, "time offset": 0.0, "events": events}
    return json.dumps({"behaviors_conf": codes, "observations": {"a": seen, "live": {"type": "LIVE"}}})


def cvat(body, meta="<task><id>1</id><stop_frame>59</stop_frame><source>rec.mp4</source></task>"):
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations><meta>{meta}</meta>{body}</annotations>'


def cvat_tracks(steps=STEPS, offset=0, task=1):
    return "".join(
        f'<track label="{name}" task_id="{task}">'
        + "".join(f'<box frame="{n + offset}" outside="{int(n == end)}"/>' for n in range(start, end + 1))
        + "</track>"
        for name, start, end in steps
    )


def cvat_tags(step=1):
    frames = [(n, name) for name, start, end in STEPS for n in range(start, end, step)]
    return "".join(
        f'<image id="{n}" name="frame_{n:06d}"><tag label="{name}"/></image>' for n, name in frames
    )


def clock(seconds):
    return f"00:00:{seconds:06.3f}"


def elan_text(forms, before=("steps", ""), after=(), duration=True):
    rows = [
        [
            *before,
            *(form(time) for time in (start, end, end - start)[: 2 + duration] for form in forms),
            name,
            *after,
        ]
        for name, start, end in TIMED
    ]
    return table(rows)


def seconds(time):
    return f"{time:.3f}"


def milliseconds(time):
    return round(1000 * time)


def timecode(time):
    return f"00:00:{int(time):02d}:{int(time % 1 * 25):02d}"


def write_eaf(path, tiers, origin_ms=0):
    document = Eaf()
    document.add_linked_file("file:///C:/lab/rec.wav", mimetype="audio/x-wav")
    document.add_linked_file("file:///C:/lab/rec.mp4", "./rec.mp4", "video/mp4", str(origin_ms))
    for tier, steps in tiers.items():
        document.add_tier(tier)
        for name, start, end in steps:
            document.add_annotation(
                tier, milliseconds(start) - origin_ms, milliseconds(end) - origin_ms, name
            )
    document.to_file(str(path))
    return path


def timeline(steps=STEPS, scale=1):
    return [
        {
            "ranges": [{"start": round(scale * start) + 1, "end": round(scale * end) + 1}],
            "timelinelabels": [name],
        }
        for name, start, end in steps
    ]


def annotation(values, **more):
    return {"result": [{"from_name": "label", "value": value} for value in values], **more}


def label_studio(*annotations, video="/data/upload/3/0a1b2c3d-rec.mp4", **data):
    return json.dumps([{"id": 1, "data": {"video": video, **data}, "annotations": annotations}])


BOXES = [
    {
        "labels": [name],
        "framesCount": 120,
        "duration": 6.0,
        "sequence": [{"frame": 2 * start + 1, "enabled": True}, {"frame": 2 * end + 1, "enabled": False}],
    }
    for name, start, end in STEPS
]
MIN = {"id": 1, "annotation_id": 4, "video": "s3://lab/videos/rec.mp4"}
CHOICE = "<attributes><attribute><name>{}</name><input_type>{}</input_type></attribute></attributes>"

EXPORTS = {
    "boris aggregated.tsv": boris_aggregated(),
    "boris with an offset.csv": boris_aggregated(separator=",", offset=20),
    "boris from a spreadsheet.csv": "\ufeff" + boris_aggregated(separator=";").replace(".500", ",5"),
    "boris events.csv": boris_events(old=False),
    "boris 7 events.tsv": boris_events(old=True),
    "project.boris": boris_project(),
    "cvat for video.xml": cvat(cvat_tracks()),
    "cvat job.xml": cvat(cvat_tracks(), "<job><id>7</id></job>"),
    "cvat for images.xml": cvat(cvat_tags()),
    "cvat every fifth frame.xml": cvat(cvat_tags(5), "<task><frame_filter>step=5</frame_filter></task>"),
    "cvat shapes.xml": cvat(cvat_tracks([(name, n, n + 1) for name, *span in STEPS for n in range(*span)])),
    "cvat attributes.xml": cvat(
        cvat_tracks()
        .replace("put red", "put")
        .replace(
            '<box frame="25" outside="0"/>',
            '<box frame="25" outside="0"><attribute name="part">red</attribute>'
            '<attribute name="note">hm</attribute></box>',
        )
        .replace("".join(f'<box frame="{n}" outside="0"/>' for n in range(26, 45)), ""),
        f"<task>{CHOICE.format('part', 'select')}{CHOICE.format('note', 'text')}</task>",
    ),
    "elan.txt": elan_text([clock, seconds]),
    "elan in milliseconds.txt": elan_text([milliseconds], before=("steps", "1")),
    "elan in every form.txt": elan_text([clock, seconds, milliseconds, timecode], before=()),
    "elan without durations.txt": elan_text([seconds], duration=False),
    "elan with its media.txt": '"#file:///C:/lab/rec.mp4 -- offset: 0, duration: 6000"\n\n'
    + elan_text([clock]),
    "elan of several files.txt": elan_text([clock], after=("rec.eaf", "/lab/rec.eaf")),
    "elan by tier.txt": "Anfangszeit - msec\tEndzeit - msec\tremarks\tsteps\n"
    + table([milliseconds(start), milliseconds(end), "fine", name] for name, start, end in TIMED),
    "label studio.json": label_studio(annotation(timeline())),
    "label studio twice.json": label_studio(
        annotation(timeline(), updated_at="2025-02-01"),
        annotation(timeline(STEPS[:1]), updated_at="2025-01-01"),
        annotation(timeline(STEPS[:2]), updated_at="2025-03-01", was_cancelled=True),
        video="/data/local-files/?d=monday%2Frec.mp4",
    ),
    "label studio with a rate.json": label_studio(annotation(timeline(scale=3)), fps=30),
    "label studio boxes.json": label_studio(annotation(BOXES)),
    "label studio sound.json": label_studio(
        annotation({"start": a, "end": b, "labels": [name]} for name, a, b in TIMED)
    ),
    "label studio min.json": json.dumps([{**MIN, "label": timeline()}]),
    "label studio.csv": table([[*MIN, "label"], [*MIN.values(), json.dumps(timeline())]], ","),
    "label studio storage.json": json.dumps(
        annotation(timeline(), task={"id": 1, "data": {"video": "rec.mp4"}})
    ),
}
