"""Profiles, rules, the report and the workbook, against pandas and SciPy."""

import re
from html.parser import HTMLParser

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.stats import kruskal

import kmeans_studio as ks
from kmeans_studio.engine.run import solve
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.read import read_table
from kmeans_studio.jobs.exports import export_named
from kmeans_studio.jobs.labels import Presentation, WriteUp
from kmeans_studio.jobs.points.analysis.profiles import QUANTILES, percent
from kmeans_studio.jobs.points.exports import EXPORTS, PointsOutcome
from kmeans_studio.jobs.points.problem import prepare
from kmeans_studio.jobs.points.scatter.markers import place_tags
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.recipe import Run

MARKUP = "<script>alert(1)</script>"
BOTH = ("Income (k$)", "spending")


@pytest.fixture
def people():
    """The rich and the poor, with gaps."""
    random = np.random.default_rng(0)
    rich = np.arange(200) % 2
    frame = pd.DataFrame(
        {
            "Income (k$)": (random.normal(30, 4, 200) + 60 * rich).round(2),
            "spending": (random.normal(70, 5, 200) - 40 * rich).round(2),
            "height": random.normal(170, 9, 200).round(1),
            "town": np.where(rich, random.choice(["Bath", "=Ely"], 200), "york"),
        }
    )
    frame.loc[3, "spending"] = frame.loc[8, "height"] = frame.loc[5, "town"] = None
    return frame


@pytest.fixture
def shoppers():
    """Skewed, as real spending is."""
    random = np.random.default_rng(1)
    orders = random.geometric(0.25, 3000)
    spent = (orders * random.lognormal(5, 1.3, 3000)).round(2)
    days = (random.exponential(150, 3000) / orders**0.5).astype(int)
    return pd.DataFrame({"recency": days, "frequency": orders, "revenue": spent})


@pytest.fixture
def fit(tmp_path):
    def make(frame, k=2, names=(), write_up=None, **settings):
        frame.to_csv(tmp_path / "table.csv", index=False)
        problem = prepare(read_table(tmp_path / "table.csv"), Settings(**settings))
        snapshot = solve(problem.dataset, problem.plan(Run(k)))
        looks = Presentation(names or ("",) * k, Presentation.plain(k).colours)
        return PointsOutcome(problem, Run(k), snapshot, looks, write_up=write_up or WriteUp())

    return make


def export(outcome, name, target):
    export_named(EXPORTS, name, outcome, target)
    return target


def test_profiles_equal_those_of_pandas_and_leave_filled_values_out(people, fit):
    outcome = fit(people, columns=BOTH, fill_median=True)
    labels, profiles = outcome.snapshot.labels, outcome.findings.profiles
    groups, traits = people.groupby(labels), {trait.name: trait for trait in profiles.traits}
    assert profiles.sizes.tolist() == [100, 100]
    for name in people.columns[:3]:
        trait, whole = traits[name], people[name]
        assert trait.means == pytest.approx([*groups[name].mean(), whole.mean()], rel=1e-12)
        quantiles = [*groups[name].quantile(QUANTILES), *whole.quantile(QUANTILES)]
        assert trait.quantiles.ravel() == pytest.approx(quantiles)
        assert trait.total_shares == pytest.approx([*groups[name].sum() / whole.sum(), 1])
        test = kruskal(*(values.dropna() for _, values in groups[name]))
        assert trait.separation == pytest.approx(test.statistic / (whole.count() - 1))
    make_up = pd.crosstab(labels, people.town.fillna("(missing)"), normalize="index")
    for town in make_up:
        assert traits[f"town: {town}"].means[:-1] == pytest.approx(make_up[town].to_numpy())
    assert profiles.descriptions == ("low income, high spending", "high income, low spending")
    assert min(outcome.findings.stability) > 0.95


@pytest.mark.parametrize("log", [(), ("recency", "frequency", "revenue")])
def test_words_and_colours_follow_the_numbers_shown(shoppers, fit, log):
    outcome = fit(shoppers, 5, log=log)
    means, profiles = shoppers.groupby(outcome.snapshot.labels).mean(), outcome.findings.profiles
    for trait in profiles.traits:
        for at, ratio in enumerate(means[trait.name] / shoppers[trait.name].mean()):
            word = re.search(rf"(\w+) {trait.name}", profiles.descriptions[at])[1]
            assert {"low": ratio < 1, "high": ratio > 1, "average": 0.4 < ratio < 1.6}[word]
            red, _, blue, _ = trait.heat(at)
            assert (red > blue) == (ratio > 1)


@pytest.mark.parametrize(
    ("share", "text"), [(0.004, "<1%"), (0.005, "<1%"), (0, "none"), (0.996, ">99%"), (1, "100%")]
)
def test_a_share_is_never_rounded_to_nothing_or_everything(share, text):
    assert percent(share) == text


def test_rules_are_short_and_as_right_as_they_say(shoppers, fit):
    outcome = fit(shoppers, 4, log=tuple(shoppers))
    for at, rule in enumerate(outcome.findings.rules):
        met = shoppers.eval(rule.text.replace("=", "==").replace("≤", "<=").replace(",", ""))
        inside = pd.Series(outcome.snapshot.labels == at)
        assert (rule.precision, rule.recall) == pytest.approx(
            (inside[met].mean(), met[inside].mean())
        )
        assert min(rule.precision, rule.recall) > 0.7
        assert rule.text.count(" and ") <= 2


def test_a_rule_says_equal_of_a_column_s_least_value(fit):
    rules = fit(pd.DataFrame({"claims": [0] * 60 + [8, 9, 10, 11] * 10})).findings.rules
    assert [rule.text for rule in rules] == ["claims = 0", "claims > 0"]


def test_a_clustered_category_is_put_in_words_and_rules(people, fit):
    findings = fit(people, columns=("Income (k$)", "town")).findings
    assert findings.profiles.descriptions[0] == "low income, town always york"
    assert fit(people, 3, columns=("town",)).findings.rules[0].text.startswith("town = ")


def test_a_column_of_ticks_is_shown_as_one_share(people, fit):
    people["member"] = (np.arange(200) % 5 == 0) * 1
    findings = fit(people, columns=BOTH).findings
    [trait] = [t for t in findings.profiles.ranked(clustered=False) if t.column == "member"]
    assert (trait.name, trait.text(trait.means[-1])) == ("member", "20%")


def test_items_under_a_long_question_go_by_their_own_headings(people, tmp_path):
    question = "Please say how much you would pay for each of the following things"
    rows = people.iloc[:, :2].dropna().to_csv(index=False, header=False)
    (tmp_path / "survey.csv").write_text(f"{question},\nTea,Coffee\n{rows}")
    profiles = ks.cluster(tmp_path / "survey.csv", 2, skip_rows=0, header_rows=2).profiles
    assert profiles[0]["description"] == "low Tea, high Coffee"
    assert profiles[0]["rule"].split()[0] in ("Tea", "Coffee")


def test_exported_profiles_keep_text_as_text(people, fit, tmp_path):
    outcome = fit(people, names=("=1+1", ""), columns=BOTH)
    assert "1 cell" in export_named(EXPORTS, "profiles", outcome, tmp_path / "p.csv")[0]
    profiles = pd.read_csv(tmp_path / "p.csv")
    assert profiles.name[0] == "'=1+1"
    assert profiles["spending (median)"].iloc[-1] == people.spending.median()
    sheet = openpyxl.load_workbook(export(outcome, "profiles", tmp_path / "p.xlsx")).active
    assert (sheet["B2"].value, sheet["B2"].data_type) == ("=1+1", "s")
    assert [cell.value for cell in sheet["D"]] == ["rows", 100, 99, 199]


def test_the_workbook_has_typed_rows_and_a_heat_map(people, fit, tmp_path):
    people.insert(0, "customer id", [f"{at:05}" for at in range(200)])
    priced = people.assign(fee=[f"£{1000 + 7 * at:,}.50" for at in range(200)])
    write_up = WriteUp("=Title", "A note", distances=True)
    outcome = fit(priced, names=("=1+1", "Rich"), write_up=write_up, columns=BOTH)
    book = openpyxl.load_workbook(export(outcome, "workbook", tmp_path / "w.xlsx"))
    assert book.sheetnames == ["Summary", "Profiles", "Rows"]
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {"=Title", "A note", "=1+1", "=Ely"} <= {cell.value for cell in cells}
    assert "f" not in {cell.data_type for cell in cells}

    first = book["Rows"][2]
    assert [cell.value for cell in first[:-1]] == [*people.iloc[0], 1000.5, 1, "=1+1"]
    assert (first[1].number_format, first[5].number_format) == ("#,##0.00", "#,##0.0")
    rows = pd.read_excel(tmp_path / "w.xlsx", "Rows", engine="openpyxl")
    points = (rows.dropna(subset="cluster")[list(BOTH)]).pipe(lambda x: x / x.std(ddof=0))
    offsets = points - points.groupby(rows.cluster).transform("mean")
    assert rows.distance.dropna().tolist() == pytest.approx(np.hypot(*offsets.T.to_numpy()))

    income = next(row for row in book["Profiles"] if row[0].value == BOTH[0])
    expected = rows.groupby("cluster")[BOTH[0]].agg(["mean", "median"]).to_numpy().ravel()
    assert [cell.value for cell in income[2:6]] == pytest.approx(expected)
    blue, orange = (bytes.fromhex(income[at].fill.fgColor.rgb)[1:] for at in (2, 4))
    assert blue[0] < blue[2]
    assert orange[0] > orange[2]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for key, value in attrs if key.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_escapes_all_text(people, fit, tmp_path):
    frame = pd.concat([people] * 20).rename(columns={"spending": MARKUP})
    outcome = fit(
        frame.replace("york", "<iframe>"),
        names=('"><img src=x>', ""),
        write_up=WriteUp("<link>Title", "<script>Notes"),
        columns=("Income (k$)", MARKUP),
    )
    text = export(outcome, "report", tmp_path / "r.html").read_text("utf-8")
    page = Page(text)
    assert not page.tags & {"script", "img", "iframe", "link"}
    assert [link[:5] for link in page.links] == ["data:"]
    order = ("<link>Title", "3,980 rows in 2", "<script>Notes", "town: <iframe>", "3,980 of 4,000")
    places = [page.text.index(words) for words in order]
    assert places == sorted(places)
    assert str(tmp_path) not in text


def test_the_report_splits_many_segments_into_tables_that_fit_a_page(shoppers, fit, tmp_path):
    names = tuple(f"Name{at}" for at in range(12))
    text = export(fit(shoppers, 12, names), "report", tmp_path / "r.html").read_text("utf-8")
    blocks = re.findall('<table class="heat">.*?</thead>', text, re.DOTALL)
    assert [len(re.findall(r"Name\d+", block)) for block in blocks] == [4, 4, 4]


@pytest.mark.parametrize("export", EXPORTS, ids=lambda export: export.name)
def test_exports_take_a_single_segment_and_never_replace_the_source(people, fit, tmp_path, export):
    outcome, target = fit(people[:1], 1, columns=BOTH), tmp_path / f"out{export.suffixes[0]}"
    export.write(outcome, target)
    assert target.stat().st_size
    target.unlink()
    target.symlink_to(tmp_path / "table.csv")
    with pytest.raises(InputError, match="is an input"):
        export.write(outcome, target)


def test_the_tags_of_crowded_centroids_do_not_overlap():
    spots, sizes = np.random.default_rng(0).normal(300, 25, (10, 2)), np.tile([110.0, 18], (10, 1))
    middles = place_tags(spots, sizes, np.zeros(2), np.full(2, 600))
    overlaps = (np.abs(middles[:, None] - middles) < sizes).all(2)
    assert overlaps.sum() == 10
