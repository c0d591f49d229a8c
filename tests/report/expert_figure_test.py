"""The expert map and the subspace, read back cell by cell and point by point."""

import numpy as np
import pytest
from support.figure_reading import PIXELS, drawing, groups, panels, subpaths, texts, words

GREY = "#c4c4c4"
MAPS = [
    "oracle",
    "everything",
    "granite-shape",
    "eight-experts",
    "qwen-shape",
    "no-saliency",
    "no-plan",
    "holes",
]


def relative_saliency(run, layer):
    saliency = np.array(run["saliency"].get(layer, [None] * run["experts"]), dtype=float)
    return saliency / np.median(saliency[saliency > 0]) if any(saliency > 0) else saliency


def groups_of(run, variant, layer):
    return variant["groups"].get(layer, [[expert] for expert in range(run["experts"])])


def layers_of(run):
    return sorted(set(run["saliency"]).union(*(v["groups"] for v in run["variants"])), key=int)


def read_map(panel, layers, experts):
    """By row: each cell's colour and whether it is dropped, the framed spans, and the numbers."""
    frame = groups(panel, "frame")[0][0]
    left, top, width, height = (float(frame.get(key)) for key in ("x", "y", "width", "height"))

    def row(y):
        return int((y - top) / height * layers)

    def column(x):
        return (x - left) / width * experts

    cells, frames, numbers = ([{} for _ in range(layers)] for _ in range(3))
    for kind in ("kept", "dropped"):
        for path in groups(panel, kind)[0]:
            for (x, y), (length,) in subpaths(path):
                for place in range(round(column(x)), round(column(x + length))):
                    assert place not in cells[row(y)]
                    cells[row(y)][place] = (path.get("stroke"), kind == "dropped")
    for path in groups(panel, "merged")[0][-1:]:
        for (x, y), (length, *_) in subpaths(path):
            frames[row(y)][round(column(x))] = round(column(x + length))
    for text in groups(panel, "numbers")[0]:
        for span in text:
            numbers[row(float(text.get("y")))][int(column(float(span.get("x"))))] = int(span.text)
    return zip(cells, frames, numbers, strict=True)


@pytest.mark.parametrize("case", MAPS)
def test_the_map_shows_each_experts_saliency_and_fate(case):
    run, svg = drawing(case).run, drawing(case).svg("expert-map")
    layers, experts = layers_of(run), run["experts"]
    ramp = [
        step.get("fill") for bar in groups(svg, "colour-bar") for step in bar.findall("{*}rect")
    ]
    assert len(ramp) == (9 if run["saliency"] else 0)
    shown = [variant for variant in run["variants"] if variant["groups"]] or run["variants"][:1]
    shown = [variant for variant in shown if not variant["seed"]]
    for variant, panel in zip(shown, groups(svg, "panel"), strict=True):
        rows = read_map(panel, len(layers), experts)
        for layer, (cells, frames, numbers) in zip(layers, rows, strict=True):
            relative = relative_saliency(run, layer)
            rank = np.argsort(np.argsort(-relative, kind="stable"))
            kept = [sorted(group, key=rank.item) for group in groups_of(run, variant, layer)]
            dropped = set(range(experts)).difference(*kept)
            units = kept + [[expert] for expert in dropped]
            units.sort(key=lambda unit: (len(unit) > 1, rank[unit[0]]))
            order = [expert for unit in units for expert in unit]
            steps = np.round(2 * np.log2(np.clip(relative, 0.25, 4))) + 4
            colours = [GREY if np.isnan(step) else ramp[int(step)] for step in steps]

            assert cells == {place: (colours[e], e in dropped) for place, e in enumerate(order)}
            starts = {order.index(unit[0]): len(unit) for unit in units if len(unit) > 1}
            assert frames == {start: start + size for start, size in starts.items()}
            assert numbers == (dict(enumerate(order)) if experts <= 64 else {})


@pytest.mark.parametrize("case", MAPS)
def test_the_maps_data(case):
    run, rows = drawing(case).run, iter(drawing(case).rows("expert-map"))
    for layer in layers_of(run):
        table = [next(rows) for _ in range(run["experts"])]
        assert [(r["layer"], int(r["expert"])) for r in table] == [
            (layer, e) for e in range(run["experts"])
        ]
        stored = np.array(
            [[r[k] or "nan" for r in table] for k in ("saliency", "relative_saliency")], float
        )
        saliency = run["saliency"].get(layer, [None] * run["experts"])
        np.testing.assert_array_equal(stored[0], np.array(saliency, dtype=float))
        np.testing.assert_allclose(stored[1], relative_saliency(run, layer), rtol=1e-14)
        for variant in (v for v in run["variants"] if v["groups"]):
            index = {
                e: str(i) for i, group in enumerate(groups_of(run, variant, layer)) for e in group
            }
            assert [r[f"group:{variant['name']}"] for r in table] == [
                index.get(e, "") for e in range(len(table))
            ]
    assert next(rows, None) is None


def test_the_maps_titles_and_layers():
    titles = [
        words(panel, "title") for panel in groups(drawing("everything").svg("expert-map"), "panel")
    ]
    assert titles[:2] == ["REAP 25%, seed 0", "REAP 50%, seed 0"]
    panel = groups(drawing("qwen-shape").svg("expert-map"), "panel")[1]
    assert words(panel, "title") == "M-SMoE 50%"
    assert texts(groups(panel, "axis")[0])[:3] == ["1", "3", "5"]


def circles(paths):
    found = [(x + rest[0], y) for path in paths for (x, y), rest in subpaths(path)]
    return np.array(found).reshape(-1, 2)


@pytest.mark.parametrize("case", ["everything", "one-sample", "nulls", "holes"])
def test_the_subspace_shows_each_variant_over_the_original(case):
    drawn = drawing(case)
    run = drawn.run
    rows = [
        (
            variant["name"],
            layer,
            p["expert"],
            len(groups_of(run, variant, layer)[p["expert"]]),
            p["x"],
            p["y"],
        )
        for layer in run["subspace_variance"]
        for variant in run["variants"]
        for p in variant["subspace"].get(layer, [])
        if p["x"] is not None
    ]
    kinds = (str, str, int, int, float, float)
    assert rows == [
        tuple(kind(cell) for kind, cell in zip(kinds, row.values(), strict=True))
        for row in drawn.rows("expert-subspace")
    ]

    firsts = {variant["name"] for variant in run["variants"][1:] if not variant["seed"]}
    shown = dict.fromkeys(row[:2] for row in rows if row[0] in firsts)
    ticks = {}
    for (name, layer), (panel, x, y) in zip(
        shown, panels(drawn.svg("expert-subspace")), strict=True
    ):
        assert words(panel, "title").startswith(f"Layer {layer}: ")
        known = run["subspace_variance"][layer][0]
        assert words(panel, "x-title") == ("PC1 (41.0% of variance)" if known else "PC1")
        labels = texts(groups(panel, "x-axis")[0])
        assert ticks.setdefault(layer, labels) == labels

        drawn_paths = groups(panel, "experts")[0][1:]
        for paths, owner, merged in [
            (groups(panel, "original")[0], "original", False),
            ([path for path in drawn_paths if path.get("stroke") != "#000000"], name, False),
            ([path for path in drawn_paths if path.get("stroke") == "#000000"], name, True),
        ]:
            places = [
                (x(r[4]), y(r[5])) for r in rows if (*r[:2], r[3] > 1) == (owner, layer, merged)
            ]
            np.testing.assert_allclose(circles(paths), np.reshape(places, (-1, 2)), atol=PIXELS)
