"""What each plot draws, read back from the axes."""

import subprocess
import sys

import matplotlib.dates
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from builders import curves, levels, problem, response
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import fxr
from fxr.metrics import L2, Derivative

HOSTILE = r"_cost in $\nosuch{$ and $x^$"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def drawn(collection):
    return np.array([path.vertices[:, 1] for path in collection.get_paths()])


def band(collection):
    """The lower and upper edges of a filled area, by ascending x."""
    x, y = collection.get_paths()[0].vertices.T
    return np.array([(y[x == at].min(), y[x == at].max()) for at in np.unique(x)]).T


def entries(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks(axis):
    axis.figure.draw_without_rendering()
    return dict(zip(axis.get_ticklocs(), (text.get_text() for text in axis.get_ticklabels())))


def everything(ax):
    paths = [path.vertices for collection in ax.collections for path in collection.get_paths()]
    return np.concatenate([*paths, *(line.get_xydata() for line in ax.lines)])


def kernel_model(X, y, **options):
    return X.fda.fit(y, **{"method": "kernel", "k": 8, "metric": L2()} | options)


AHEAD = {"lead": 2, "method": "kernel", "k": 8, "metric": L2()}
PLOTS = {
    "curves": lambda X, y, at, **o: X.fda.plot(y, max_curves=30, **o),
    "boxplot": lambda X, y, at, **o: X.fda.plot.boxplot(dim="t", factor=0.5, **o),
    "components": lambda X, y, at, **o: X.fda.plot.components(dim="t", **o),
    "neighbors": lambda X, y, at, **o: X.fda.plot.neighbors(at[0], **o),
    "cdf_path": lambda X, y, at, **o: X.fda.plot.cdf_path(y, at[0], metric=L2(), **o),
    "forecast": lambda X, y, at, **o: X.fda.plot.forecast(
        y, dim="sample", curve_dim="t", window=1, **AHEAD, **o
    ),
    "predictions": lambda X, y, at, **o: kernel_model(X, y).plot(**o),
    "calibration": lambda X, y, at, **o: kernel_model(X, y).plot.calibration(**o),
    "cv": lambda X, y, at, **o: kernel_model(X, y, k=[4, 8]).plot.cv(**o),
    "model neighbors": lambda X, y, at, **o: kernel_model(X, y).plot.neighbors(at[0], **o),
}
each_plot = pytest.mark.parametrize("plot", PLOTS.values(), ids=PLOTS)


@each_plot
def test_draws_on_the_given_axes_and_leaves_text_as_text(plot):
    X, y, at = problem()
    X.attrs = y.attrs = X.t.attrs = {"long_name": HOSTILE, "units": "$"}
    ax = Figure().subplots()
    assert plot(X, y, at, ax=ax) is ax
    ax.figure.draw_without_rendering()  # raises if any of it is read as mathematics
    assert HOSTILE in (ax.get_xlabel() + ax.get_ylabel()).replace("\n", " ")
    assert not plt.get_fignums()


@each_plot
def test_chunks_and_order_of_dimensions_change_nothing(plot):
    X, y, at = problem()
    stored = X.T.chunk(sample=13, t=8), y[::-1].chunk(sample=7), at.chunk(t=4)
    assert_allclose(everything(plot(*stored)), everything(plot(X, y, at)), atol=1e-9)


@each_plot
def test_a_further_dimension_is_named_and_no_figure_is_left(plot):
    X, y, at = problem()
    with pytest.raises(ValueError, match="'station'"):
        plot(X.expand_dims(station=2), y, at)
    assert not plt.get_fignums()


def test_importing_fxr_does_not_import_matplotlib():
    code = "import sys, fxr.plot; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_each_curve_has_its_own_colour_matched_by_label():
    X = levels(range(6)).assign_attrs(long_name="height", units="m")
    y = response([0, 10, 20, np.nan, 40, 50]).assign_attrs(units="kg")
    ax = X.fda.plot(y[::-1], lw=3, cmap="magma")
    lines = ax.collections[0]
    order = drawn(lines)[:, 0].astype(int)
    assert sorted(order) == list(range(6))
    assert_array_equal(lines.get_array().filled(np.nan), y[order])
    assert_allclose(lines.to_rgba(lines.get_array())[order == 3], [[0.7, 0.7, 0.7, 1]])
    assert (lines.get_linewidth()[0], lines.get_cmap().name) == (3, "magma")
    assert (ax.get_xlabel(), ax.get_ylabel(), lines.colorbar.ax.get_ylabel()) == ("t", "height [m]", "y [kg]")


def test_labels_get_a_legend():
    labels = np.array([HOSTILE, "b", HOSTILE, None], object)
    ax = xr.Dataset({"x": levels(range(4)), "kind": ("sample", labels)}).fda.plot("kind")
    ax.figure.draw_without_rendering()
    assert entries(ax) == [HOSTILE, "b"]
    colours = ax.collections[0].get_colors()[np.argsort(drawn(ax.collections[0])[:, 0]), :3]
    keys = [handle.get_color()[:3] for handle in ax.get_legend().legend_handles]
    assert_allclose(colours, [keys[0], keys[1], keys[0], [0.7] * 3])


def test_many_curves_are_sampled_over_the_range_of_all():
    X = levels(np.arange(100_000))
    X[5, 1], X[6, 1] = np.inf, np.nan
    ax = X.fda.plot(dim="t")
    assert len(np.unique(drawn(ax.collections[0])[:, 0])) == 2000
    assert_array_equal(band(ax.collections[1]), [[0] * 3, [99_999] * 3])
    assert entries(ax) == ["range of all 100,000 curves; 2,000 are drawn"]


def test_an_unordered_grid_is_drawn_in_order_and_pooled_samples_together():
    t = xr.DataArray([2.0, 0, 1], {"t": [2, 0, 1]})
    X = t + xr.DataArray([[0, 10], [20, 30]], dims=("site", "year"))
    lines = X.fda.plot(X.sel(t=0, drop=True).T, sample_dim=["year", "site"]).collections[0]
    assert_array_equal(drawn(lines), lines.get_array()[:, None] + np.arange(3))
    lines = X.assign_coords(site=[0, 20]).fda.plot("site", sample_dim=["year", "site"]).collections[0]
    assert_array_equal(drawn(lines)[:, 0] // 20 * 20, lines.get_array())


def test_dates_are_matplotlibs_own():
    time = xr.date_range("2001-02-27", periods=3, unit="s")
    ax = levels([0, 1], time).fda.plot(dim="t")
    assert_allclose(
        ax.collections[0].get_paths()[0].vertices[:, 0], matplotlib.dates.date2num(time), rtol=1e-12
    )
    assert "Mar" in " ".join(ticks(ax.xaxis).values())


def test_other_calendars_keep_their_own_days():
    time = xr.date_range("2001-02-28", periods=4, calendar="360_day", use_cftime=True)
    ax = levels([0, 1], time).fda.plot(dim="t")
    x = ax.collections[0].get_paths()[0].vertices[:, 0]
    assert_array_equal(np.diff(x), 1)
    assert ticks(ax.xaxis)[x[2]].startswith("2001-02-30")


def test_durations_are_in_days():
    ax = levels([0, 1], np.array([0, 12, 48], "m8[h]").astype("m8[s]")).fda.plot(dim="t")
    assert_array_equal(ax.collections[0].get_paths()[0].vertices[:, 0], [0, 0.5, 2])
    assert ax.get_xlabel() == "t [day]"


def test_what_cannot_be_drawn_is_refused_with_a_remedy():
    X, y, at = problem()
    for call, message in [
        (lambda: X.expand_dims(z=[0, 1]).fda.plot(dim=["z", "t"]), "fields over"),
        (lambda: X.expand_dims(z=2).fda.plot(dim="t", sample_dim="sample"), r"isel\({'z': 0}\)"),
        (lambda: X.fda.plot(y.expand_dims(target=2)), "y has the dimension 'target'"),
        (lambda: X.fda.plot(y.astype(str)), "40 different labels"),
        (lambda: X.fda.plot(y, max_curves=0), "max_curves=0"),
        (lambda: xr.Dataset({"a": X, "b": X}).fda.plot(y), "variable='a'"),
        (lambda: X.fda.plot.neighbors(at, dim="t"), "`at` has the dimension 'sample'"),
        (lambda: X.fda.plot.cdf_path(y, at[0], threshold=1), "one threshold"),
        (lambda: kernel_model(X, y).plot(at), "Pass it as y"),
        (lambda: kernel_model(X, y).plot(y=y), "without `at`"),
        (lambda: kernel_model(X, y).plot(at, y[:5] * np.nan), "No curve has both"),
        (lambda: kernel_model(X, y).plot(sel={"z": 0}), "sel names 'z'"),
        (lambda: kernel_model(X, y).plot.cv(by="z"), r"Choose from \['metric'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not plt.get_fignums()


def test_boxplot():
    ax = levels([3, 0, 1, np.nan, 2, 4, 5, 50]).fda.plot.boxplot(dim="t")
    box, whiskers, flagged = ax.collections
    assert_array_equal(ax.lines[0].get_ydata(), 3)
    assert_array_equal(band(box)[:, 0], [1, 5])  # 1 and 5 tie for the fourth place of seven
    assert_array_equal(drawn(whiskers)[:, 0], [0, 5])
    assert_array_equal(drawn(flagged), [[50] * 3])
    assert entries(ax)[-1] == "1 outlier"


def test_components_of_curves_made_of_two_known_shapes():
    t = np.linspace(0, 1, 101)
    first, second = np.ones_like(t), np.sqrt(2) * np.cos(2 * np.pi * t)
    X = curves(np.outer([3, 3, -3, -3], first) + np.outer([1, -1, 1, -1], second), t)
    ax = X.fda.plot.components(2, dim="t")
    assert_allclose(ax.lines[0].get_xydata().T, [t, first])
    assert_allclose(np.abs(ax.lines[1].get_ydata()), np.abs(second), atol=1e-9)
    assert entries(ax) == ["1: 90.0%", "2: 10.0%"]
    both = xr.Dataset({"a": X, "b": X**3})
    joint = both.fda.plot.components(1, dim="t", variable="b")
    assert_allclose(joint.lines[0].get_ydata(), fxr.fpca(both, 1, dim="t").b_components.squeeze())


def test_neighbors_are_those_of_the_metric():
    X, y, at = problem()
    nearest = X[X.fda.distance(at[0], metric=Derivative(1), dim="t").argsort().values[:3]]
    for ax in (
        X.fda.plot.neighbors(at[0, ::-1], k=3, metric=Derivative(1)),
        kernel_model(X, y, metric=Derivative(1)).plot.neighbors(at[:1], k=3),
    ):
        assert_array_equal(ax.lines[0].get_ydata(), at[0])
        assert_array_equal(drawn(ax.collections[0]), nearest)
        assert entries(ax) == ["query", "3 nearest", "all curves"]


def test_neighbors_of_a_dataset_use_every_variable():
    both = xr.Dataset({"a": levels([0, 1, 2, 3]), "b": levels([0, 9, 0, 9])})
    ax = both.fda.plot.neighbors(both.isel(sample=0), k=2, dim="t", variable="a")
    assert_array_equal(drawn(ax.collections[0])[:, 0], [0, 2])


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_forecast_fan_follows_the_record_and_shows_what_happened(calendar):
    time = xr.date_range("2001-01-01", periods=90, calendar=calendar)
    series = xr.DataArray(np.random.default_rng(0).standard_normal(90), {"time": time})
    options = {"dim": "time", "window": 3, "start": time[80], **AHEAD}
    ax = series[::-1].fda.plot.forecast(coverage=[0.9, 0.5], history=5, **options)
    fan = fxr.forecast(series, q=[0.05, 0.25, 0.5, 0.75, 0.95], **options)[0].T
    observed, median = ax.lines[:2]
    assert_array_equal(observed.get_ydata(), series[76:83])
    assert_allclose(median.get_xydata().T, [observed.get_xdata()[-2:], fan[2]])
    assert_allclose([band(area) for area in ax.collections], [fan[[1, 3]], fan[[0, 4]]])
    assert entries(ax) == ["observed", "median forecast", "50%", "90%"]


def test_one_step_past_the_end_still_has_a_band():
    series = xr.DataArray(np.random.default_rng(0).standard_normal(40), {"step": np.arange(40)})
    ax = series.fda.plot.forecast(dim="step", window=3, **AHEAD | {"lead": 1})
    assert_array_equal(ax.lines[0].get_xdata(), np.arange(31, 40))
    assert_allclose(np.unique(ax.collections[0].get_paths()[0].vertices[:, 0]), [39.9, 40.1])


def test_cdf_path():
    X, y = levels([1, 2, 3, 4, 50]), response([1, 2, 3, 4, 50])
    rule = fxr.GoldenshlugerLepski(kappa=1, candidates=[0.1, 3, 100])  # the first ball is empty
    true = xr.DataArray([1, 0, 0.5], {"threshold": [60, 0, 2]})
    ax = X.fda.plot.cdf_path(y, X[0] + 0.5, true=true, bandwidth=rule, metric=L2())
    assert_allclose(drawn(ax.collections[0])[:, ::2], [[0, 0.5, 1], [0, 0.4, 1]])
    assert_allclose(ax.lines[0].get_xydata(), [[0, 0], [2, 0.5], [60, 1]])
    assert_allclose(ax.lines[1].get_ydata(), [0, 0.5, 1])
    assert entries(ax) == ["2 candidate bandwidths", "selected, h = 3", "true"]


def test_predictions_pair_by_label_and_skip_what_is_missing():
    X, y, at = problem()
    model, observed = kernel_model(X, y), response([0.1, 0.2, np.nan, 0.4, 99])
    ax, kept = model.plot(at, observed[::-1], coverage=0.8), [0, 1, 3, 4]
    observed, estimate, ends = observed[kept], model.predict(at[kept]), model.interval(at[kept], coverage=0.8)
    assert_allclose(ax.lines[0].get_xydata().T, [observed, estimate])
    bars = np.array(sorted(ax.collections[0].get_segments(), key=lambda bar: bar[0, 0]))
    assert_allclose(bars[:, :, 1].T, [ends.lower, ends.upper])
    held = ((ends.lower <= observed) & (observed <= ends.upper)).mean().item()
    error = np.sqrt(((estimate - observed) ** 2).mean().item())
    assert entries(ax) == [f"estimates, RMSE {error:.3g}", f"80% intervals, holding {held:.0%}"]
    assert not model.plot(coverage=None).collections


def test_calibration_counts_observations_at_and_below_each_quantile():
    X, y, _ = problem()
    y = y.clip(0)
    model = kernel_model(X, y)
    ax = model.plot.calibration()
    q, share = ax.lines[0].get_data()
    assert_allclose(share, (y <= model.quantile(q=q)).mean("sample"))
    assert_allclose(drawn(ax.collections[1])[:, 0], (y < model.quantile(q=q)).mean("sample"))


def test_cv_shows_the_least_error_at_each_k_and_rings_the_choice():
    X, y, _ = problem()
    model = X.fda.fit(y, method="local_linear", k=[5, 10, 20], metric=[L2(), Derivative(1)])
    ax, cv = model.plot.cv(), model.cv
    assert entries(ax) == ["L2()", "Derivative(1)", "in the model"]
    for line, metric in zip(ax.lines, entries(ax)):
        least = [[k, cv.rmse[(cv.k == k) & (cv.metric == metric)].min()] for k in (5, 10, 20)]
        assert_allclose(line.get_xydata(), least)
    assert_allclose(ax.collections[0].get_offsets(), [[cv.k.values[cv.rmse.values.argmin()], cv.rmse.min()]])
    assert X.fda.fit(y, method="kernel", bandwidth=[2, 3], metric=L2()).plot.cv().get_xlabel() == "bandwidth"


def test_cv_of_the_default_model_rings_every_member_with_or_without_a_k():
    X, y, _ = problem()
    pairs = fxr.exclude.same(X["sample"] // 2)  # with a rule it tries local fits too, even on few curves
    model = X.fda.fit(y, metric=L2(), exclude=pairs)
    ax, cv = model.plot.cv(), model.cv
    used = cv.isel(candidate=cv.weight.values > 0)
    assert_allclose(ax.collections[0].get_offsets().T, [used.k.fillna(len(X)), used.rmse])
    lines = [line.get_xydata() for line in ax.lines if len(line.get_xydata())]
    assert_allclose(lines[-2][:, 1], cv.rmse.groupby("k").min())
    assert_allclose(lines[-1], [[len(X), cv.rmse.where(cv.k.isnull() & (cv.metric == "L2()")).min()]])


def test_cv_lists_the_candidates_in_rows_if_none_has_a_k():
    X, y, _ = problem()
    model = X.fda.fit(y, metric=[L2(), Derivative(1)])
    ax, cv = model.plot.cv(), model.cv
    rows = ticks(ax.yaxis)
    shown = {rows[row]: error for error, row in ax.lines[0].get_xydata()}
    assert [shown[name] for name in ("L2()", "Derivative(1)")] == cv.rmse[cv.metric != ""].values.tolist()
    assert_allclose(ax.collections[0].get_offsets()[:, 0], cv.rmse[cv.weight > 0])


@pytest.mark.parametrize("name", ["predictions", "calibration", "cv", "neighbors"])
def test_sel_gives_the_plot_of_that_cell_and_response_alone(name):
    (X, y, at), (other, z, _) = problem(), problem(seed=1)
    cells = xr.concat([other.assign_coords(t=X.t), X], "site").assign_coords(site=["a", "b"])
    many = xr.concat([z, y], "target").assign_coords(target=["z", "y"])
    plot = getattr(kernel_model(cells, many, dim="t", sample_dim="sample").plot, name)
    query = [at[0]] * (name == "neighbors")
    alone = getattr(kernel_model(X, y).plot, name)(*query)
    assert_allclose(everything(plot(*query, sel={"site": "b", "target": "y"})), everything(alone))
    with pytest.raises(ValueError, match=r"sel={'site': \.\.\.}"):
        plot(*query, sel={"target": "y"})
