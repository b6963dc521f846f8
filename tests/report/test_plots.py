import io

import matplotlib.image
import numpy as np
import pytest

from ae_jax.report import figure, maps, text
from ae_jax.report.curves import cell_curves
from ae_jax.report.folder import read_folder
from ae_jax.report.summary import summarise


def figure_of(path):
    folder = read_folder(path)
    curves = {cell.id: cell_curves(cell) for cell in folder.cells}
    return figure.build(summarise(folder)["cells"], curves)


def test_curves_skip_a_last_row_off_the_schedule(make_folder):
    runs = [
        {"eval_return": [1, 2, 3], "admissible": [9, "", 5]},
        {"eval_return": [3, 6, 7], "admissible": [6, 4, 3]},
        {"eval_return": [8, -99], "admissible": [3, 99], "step": [100, 150]},
    ]
    cell = read_folder(make_folder(lambda _, seed: runs[seed], seeds=3)).cells[0]
    curve = cell_curves(cell)["ae"]
    assert curve["step"].tolist() == [100, 200, 300]
    assert curve["runs"].tolist() == [3, 2, 2]
    assert curve["eval_return"].tolist() == [4, 4, 5]
    assert curve["eval_return_low"].tolist() == [1, 2, 3]
    assert curve["admissible"].tolist() == [6, 4, 4]


def test_two_axes_are_rows_and_columns_and_agents_keep_their_look(make_folder):
    def runs(agent, seed, size, beta):
        absent = (agent, size) == ("ae", 20)
        return {} if absent else {"eval_return": [-90, -size], "optimal_return": [-size] * 2}

    panels = figure_of(make_folder(runs, axes={"size": [20, 30], "beta": [1, 2, "theory"]})).axes
    last = panels[-1]
    assert last.get_subplotspec().get_geometry() == (2, 3, 5, 5)
    assert last.get_title() == "size=30, beta=theory"
    assert {line.get_label(): line.get_ydata()[0] for line in last.lines} == {
        "ae": -90,
        "vanilla": -90,
        "optimum": -30,
    }
    assert panels[0].lines[0].get_color() == last.lines[1].get_color() != last.lines[0].get_color()
    assert panels[0].get_ylim() == last.get_ylim()


def test_a_large_sweep_shows_its_best_cells_and_says_so(make_folder):
    drawn = figure_of(make_folder(lambda a, s, k: {"eval_return": [k]}, axes={"k": [*range(200)]}))
    assert [axes.get_title() for axes in drawn.axes] == [f"k={k}" for k in range(164, 200)]
    assert drawn.get_suptitle() == "demo: one seed; runs unfinished (the best 36 of 200 cells)"


def test_the_world_map_puts_each_square_in_its_row_and_column():
    world = {
        "size": 2,
        "wall": [False, False, True, False],
        "start": 3,
        "goal": 0,
        "direction": [0, 2, 0, 0],
        "admissible": [8, 0, 8, 8],
        "valid_eliminated": [0, 1, 0, 0],
    }
    drawn = maps.world_map(world, most_admissible=8)
    # The tip of an arrow follows its square's centre: left in the top row, up in the bottom one.
    assert [arrow.split("l")[0] for arrow in drawn.arrows.split("M")[1:]] == [
        "1.5 0.5m-.3 0",
        "1.5 1.5m0-.3",
    ]
    assert drawn.errors.startswith("M1.5 0.5") and drawn.errors.count("M") == 1
    brightness = matplotlib.image.imread(io.BytesIO(drawn.shading))[..., :3].mean(axis=-1)
    assert brightness[1, 0] < brightness[1, 1] < brightness[0, 1] == 1


def test_the_heat_map_is_brightest_where_steps_are_fewest(make_folder):
    def runs(agent, seed, delay, flag):
        success = (np.arange(4) >= delay + flag).astype(int)
        return {"eval_success": success, "eval_return": success}

    axes = {"delay": [0, 1, 2], "flag": [False, True]}
    heat = maps.heat_map(summarise(read_folder(make_folder(runs, axes=axes)))["cells"], axes)
    table = [[heat.patches["ae", row, column] for column in heat.columns] for row in heat.rows]
    assert heat.columns == ["flag=false", "flag=true"]
    assert [[patch.value for patch in row] for row in table] == [
        ["100", "200"],
        ["200", "300"],
        ["300", "not reached"],
    ]
    assert (table[0][0].background, table[2][0].background) == ("#fee838", "#00224e")


@pytest.mark.parametrize(
    ("value", "written"),
    [(0, "0"), (950, "950"), (12_500, "12.5k"), (999_999, "1M"), (2_054_000, "2.05M")],
)
def test_counts_are_short(value, written):
    assert text.count(value) == written
