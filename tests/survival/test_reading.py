import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.targets.reading import as_target


@pytest.fixture
def study(make_study):
    return make_study(n=60, width=3)


@pytest.fixture
def load(study, tmp_path):
    """Reads the study with these clinical columns, from a file of their own or beside the features."""

    def load(columns, together=False, **options):
        X = study[0]
        clinical = pd.DataFrame(columns, X.index)
        (X.join(clinical) if together else X).to_csv(tmp_path / "genes.csv")
        clinical.to_csv(tmp_path / "clinical.tsv", sep="\t")
        labels = None if together else tmp_path / "clinical.tsv"
        return kofn.load_dataset(tmp_path / "genes.csv", labels=labels, **options)

    return load


def assert_same(dataset, y):
    target = as_target(dataset.y, len(dataset.X))
    assert target.outcomes.tolist() == y.tolist()
    assert list(dataset.X) == ["RISK", "STORAGE", "noise0"]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("happened", "censored"),
    [
        ("1:DECEASED", "0:LIVING"),
        ("1:Recurred/Progressed", "0:DiseaseFree"),
        ("Recurred/Progressed", "DiseaseFree"),
        ("Dead", "Alive"),
        ("DECEASED", " living "),
        ("TRUE", "FALSE"),
        ("Yes", "No"),
        (1, 0),
        (1.0, 0.0),
        (2, 1),
    ],
)
def test_each_spelling_of_a_status_gives_the_same_outcomes(load, study, happened, censored, together):
    y = study[1]
    columns = {"t": y.time, "outcome": np.where(y.event, happened, censored)}
    assert_same(load(columns, together, target="t", event="outcome"), y)


@pytest.mark.parametrize(
    ("name", "happened", "censored"),
    [
        ("CNSR", "0", "1"),
        ("censored", "FALSE", "TRUE"),
        ("alive", "no", "yes"),
        ("overall_survival", "0", "1"),
        ("status", "Died of Disease", "Died of Other Causes"),
        ("status", "1", "-1"),
    ],
)
def test_an_unclear_coding_is_asked_about_and_can_be_stated(load, study, name, happened, censored):
    y = study[1]
    columns = {"t": y.time, name: np.where(y.event, happened, censored)}
    with pytest.raises(kofn.InputError, match=f"unclear which values.*event='{name}={happened}'"):
        load(columns, target="t", event=name)
    assert_same(load(columns, target="t", event=f"{name}={happened}"), y)


def test_competing_events_are_stated_with_commas_and_a_slip_is_refused(load, study):
    y = study[1]
    columns = {"t": y.time, "status": y.event * (1 + np.arange(len(y)) % 2)}
    with pytest.raises(kofn.InputError, match="'0', '1', '2'.*commas between several"):
        load(columns, target="t", event="status")
    with pytest.raises(kofn.InputError, match="is never '3'"):
        load(columns, target="t", event="status=1,3")
    assert_same(load(columns, target="t", event="status=1,2"), y)


def test_ones_and_twos_that_look_reversed_are_asked_about(load):
    time = np.arange(1, 61)
    with pytest.raises(kofn.InputError, match="2s are followed far longer"):
        load({"t": time, "status": 1 + (time > 25)}, target="t", event="status")


def test_a_second_cohort_keeps_its_own_coding(load, study):
    y = study[1]
    columns = {"t": y.time, "status": np.where(y.event, "Dead", "Alive")}
    assert_same(load(columns, target="t", event="status=DOD", features=list(study[0])), y)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("asked", [0, 1])
@pytest.mark.parametrize(
    "names",
    [
        ("days_to_death", "days_to_last_follow_up", "vital_status"),
        ("demographic.days_to_death", "diagnoses.days_to_last_follow_up", "demographic.vital_status"),
        ("death_days_to", "last_contact_days_to", "vital_status"),
    ],
)
def test_gdcs_two_columns_of_days_are_one_time(load, study, names, asked, together):
    y = study[1]
    days = y.time.astype(int).astype(str)
    cells = [
        np.where(y.event, days, "'--"),
        np.where(y.event, np.where(y.time % 2, "0", "'--"), days),
        np.where(y.event, "Dead", "Alive"),
    ]
    columns = dict(zip(names, cells, strict=True))
    assert_same(load(columns, together, target=names[asked], event=names[2]), y)
    assert_same(load(columns, together, target=names[asked]), y)


def test_times_of_the_events_alone_are_refused_until_the_follow_up_is_named(load, study):
    y = study[1]
    columns = {"relapse_at": np.where(y.event, y.time, np.nan), "seen_at": y.time + 5 * y.event}
    columns["relapsed"] = y.event
    with pytest.raises(kofn.InputError, match="empty for most censored samples.*follow_up="):
        load(columns, target="relapse_at", event="relapsed")
    assert_same(load(columns, True, target="relapse_at", event="relapsed", follow_up="seen_at"), y)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("time", "status"),
    [
        ("OS_MONTHS", "OS_STATUS"),
        ("OS.time", "OS"),
        ("time", "event"),
        ("time", "status"),
        ("futime", "fustat"),
        ("Overall Survival (Months)", "Overall Survival Status"),
        ("rfs_days", "rfs_event"),
        ("PFS", "PFS_event"),
    ],
)
def test_a_time_is_paired_with_the_status_beside_it(load, study, time, status, together):
    y = study[1]
    other = {} if together else {"DFS_MONTHS": y.time / 2, "DFS_STATUS": 1 - y.event}
    assert_same(load(other | {time: y.time, status: y.event.astype(int)}, together, target=time), y)


def test_a_status_under_another_name_is_asked_about_and_either_answer_settles_it(load, study):
    y = study[1]
    columns = {"followup_months": y.time + 0.5, "patient state": np.where(y.event, "dead", "alive")}
    with pytest.raises(kofn.InputError, match="event='patient state', or event='none'"):
        load(columns, target="followup_months")
    assert load(columns, target="followup_months", event="none").y.tolist() == (y.time + 0.5).tolist()
    assert load(columns, target="followup_months", event="patient state").y.iloc[0].time == y.time[0] + 0.5


@pytest.mark.parametrize(
    ("number", "beside", "values"),
    [
        ("age_years", "vital_status", ("Dead", "Alive")),
        ("smoking_years", "smoking_status", (1, 0)),
        ("ER", "ER_status", (1, 0)),
        ("time", "status", ("case", "control")),
    ],
)
def test_a_number_that_is_no_survival_time_stays_a_number(load, study, number, beside, values):
    y = study[1]
    dataset = load({number: y.time + 0.5, beside: np.where(y.event, *values)}, target=number)
    assert dataset.y.tolist() == (y.time + 0.5).tolist()


def test_samples_without_a_usable_time_or_status_are_dropped_and_named(load, study):
    y = study[1]
    time, status = y.time.astype(object), np.where(y.event, "Dead", "Alive").astype(object)
    time[:2], status[2:4] = ["[Not Available]", -7], ["Not Reported", ""]
    dataset = load({"t": time, "s": status}, target="t", event="s")
    assert_same(dataset, y[4:])
    assert "Dropped 1 sample with a negative time: 'S0-1'." in dataset.notes
    assert any(note.startswith("Dropped 3 samples") for note in dataset.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "date", "event": "s"}, "names the time as a number"),
        ({"target": "s", "event": "s"}, "both are 's'"),
        ({"target": "s", "event": "t"}, "unclear which values"),
        ({"target": "t", "event": "state"}, "state"),
        ({"target": "t", "follow_up": "date"}, "needs the status too"),
    ],
)
def test_columns_in_the_wrong_role_are_refused(load, study, options, message):
    y = study[1]
    with pytest.raises(kofn.InputError, match=message):
        load({"t": y.time, "s": y.event, "date": "2020-01-31"}, **options)


def test_record_arrays_and_frames_of_two_columns_are_survival(study):
    y = study[1]
    frame = pd.DataFrame({"months": y.time.astype(int), "died": y.event.astype(int)})
    for given in y, np.array(y.tolist(), [("Status", "?"), ("Days", "<f4")]), frame, frame.to_records(False):
        assert as_target(given, len(y)).outcomes.tolist() == y.tolist()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([(True, 3), (True, -1), (False, 5)], "not negative"),
        ([(True, 3), (True, np.nan), (False, 5)], "missing"),
        ([(False, 3), (False, 4), (False, 5)], "0 events"),
        ([(True, 5), (True, 5), (False, 2)], "followed beyond one"),
        ([(2, 3), (1, 4), (2, 5)], "True \\(or 1\\) for an event"),
    ],
)
def test_outcomes_that_allow_no_model_are_refused(y, message):
    with pytest.raises(kofn.InputError, match=message):
        as_target(np.rec.fromrecords(y, names="event,time"), 3)


def test_commas_in_times_are_decimals_unless_they_could_be_thousands(load, study):
    y = study[1]
    columns = {"OS_DAYS": [f"{time:.0f},5" for time in y.time], "OS_STATUS": y.event}
    assert [each.time for each in load(columns, target="OS_DAYS").y] == (y.time + 0.5).tolist()
    columns["OS_DAYS"] = [f"{30 * time:,.0f}" for time in y.time]
    with pytest.raises(kofn.InputError, match="decimals or thousands"):
        load(columns, target="OS_DAYS")
    assert [each.time for each in load(columns, target="OS_DAYS", decimal=".").y] == (30 * y.time).tolist()


def test_the_status_and_the_time_under_other_names_are_never_chosen(make_study, tmp_path):
    X, y = make_study()
    leaks = {"lost": 2 - y.event, "weeks": 4.3 * y.time, "until": np.where(y.event, 30 * y.time, np.nan)}
    X.assign(t=y.time, s=y.event, **leaks).to_csv(tmp_path / "study.csv")
    dataset = kofn.SelectKofN(1).audit(kofn.load_dataset(tmp_path / "study.csv", target="t", event="s"))
    assert {name for finding in dataset.findings for name in finding.set_aside} == set(leaks)


@pytest.mark.parametrize("prefixes", [("", ""), ("1:", "0:")])
def test_cbioportals_words_for_disease_specific_survival(load, study, prefixes):
    y = study[1]
    status = np.where(y.event, f"{prefixes[0]}DEAD WITH TUMOR", f"{prefixes[1]}ALIVE OR DEAD TUMOR FREE")
    assert_same(load({"DSS_MONTHS": y.time, "DSS_STATUS": status}, target="DSS_MONTHS"), y)


@pytest.mark.parametrize("event", [None, "CNSR"])
@pytest.mark.parametrize("n_reasons", [1, 3])
def test_in_adtte_zero_is_the_event_and_any_other_number_is_censoring(load, study, n_reasons, event):
    y = study[1]
    columns = {"PARAMCD": "OS", "AVAL": y.time, "CNSR": ~y.event * (1 + np.arange(len(y)) % n_reasons)}
    assert_same(load(columns, target="AVAL", event=event), y)


@pytest.mark.parametrize("names", [("OS_MONTHS", "OS_STATUS"), ("time", "status"), ("months", "outcome")])
@pytest.mark.parametrize(
    "words",
    [("DOD", "NED", "AWD"), ("Dead", "Alive", "LTFU"), ("T", "N", "N"), ("Relapse", "Death", "Alive")],
)
def test_a_clinics_own_words_get_a_question(load, study, names, words):
    y = study[1]
    status = np.where(y.event, words[0], np.resize(words[1:], len(y)))
    columns = {names[0]: y.time, names[1]: status}
    for event in None, names[1]:
        with pytest.raises(kofn.InputError, match=f"event='{names[1]}"):
            load(columns, target=names[0], event=event)
    assert_same(load(columns, target=names[0], event=f"{names[1]}={words[0]}"), y)


@pytest.mark.parametrize("name", ["OS_MONTHS", "PFS", "days_to_relapse", "survival time"])
def test_a_survival_time_without_a_status_gets_a_question(load, study, name):
    columns = {name: study[1].time + 0.5}
    with pytest.raises(kofn.InputError, match="no column beside it.*event='none'"):
        load(columns, target=name)
    assert load(columns, target=name, event="none").y.tolist() == columns[name].tolist()


@pytest.mark.parametrize("name", ["time", "recurrence_score", "progression", "age_years"])
def test_other_numbers_need_no_status(load, study, name):
    assert load({name: study[1].time + 0.5}, target=name).target().kind == "continuous"


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("name", ["days_to_death", "Date of death"])
def test_the_living_with_a_date_of_death_are_named(load, study, name, together):
    y = study[1]
    has_date = y.event | (np.arange(len(y)) == np.argmin(y.event))
    columns = {"vital_status": np.where(y.event, "Dead", "Alive"), "days_to_last_follow_up": y.time}
    columns[name] = np.where(has_date, y.time if name == "days_to_death" else "2020-01-31", None)
    patient = study[0].index[np.argmin(y.event)]
    with pytest.raises(kofn.InputError, match=f"says alive.*'{patient}'.*event='vital_status=Dead'"):
        load(columns, together, target="days_to_last_follow_up")
    dataset = load(columns, together, target="days_to_last_follow_up", event="vital_status=Dead")
    assert_same(dataset, y)
    assert any(patient in note for note in dataset.notes)


@pytest.mark.parametrize("together", [False, True])
def test_a_start_goes_with_a_stop_and_any_other_entry_is_asked_about(load, study, rng, together):
    y, entry = study[1], rng.uniform(1, 400, 60).round(1)
    columns = {"start": entry, "stop": entry + y.time, "event": y.event}
    dataset = load(columns, together, target="stop", event="event")
    assert dataset.target().entry.tolist() == entry.tolist()
    assert "start" not in dataset.X
    columns = {"t1": entry, "t2": entry + y.time / 10, "event": y.event}
    with pytest.raises(kofn.InputError, match="'t1' stays below 't2'.*entry='t1'"):
        load(columns, together, target="t2", event="event")
    for answer in {"entry": "none"}, {"ignore": ["t1"]}:
        assert load(columns, together, target="t2", event="event", **answer).target().entry is None


def test_samples_that_cannot_have_been_at_risk_are_dropped_and_another_origin_is_refused(load, study):
    y = study[1]
    entry = np.append([np.nan, y.time[1], y.time[2] + 1], y.time[3:] / 2)
    dataset = load({"t": y.time, "s": y.event, "in": entry}, target="t", event="s", entry="in")
    assert len(dataset.y) == 57
    assert "Dropped 1 sample with no time of entry: 'S0-0'." in dataset.notes
    with pytest.raises(kofn.InputError, match="one origin"):
        load({"t": y.time, "s": y.event, "in": 60}, target="t", event="s", entry="in")


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ((0, 1, 2), {"competing": "2"}),
        ((0, 2, 1), {"competing": [1]}),
        (("Alive", "Relapse", "Death"), {"competing": "death"}),
        (("NED", "DOD", "DOC"), {"competing": "DOC", "event": "status=DOD"}),
    ],
)
def test_competing_events_are_set_apart_from_censoring(load, study, cells, options):
    codes = np.arange(60) % 3
    target = load(
        {"time": study[1].time, "status": np.array(cells)[codes]}, target="time", **options
    ).target()
    assert (target.event + 2 * target.competing).tolist() == codes.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event": "s", "competing": "2,3"}, "is never '3'"),
        ({"event": "s=1,2", "competing": "2"}, "name the same value"),
        ({"event": "none", "competing": "2"}, "needs the status too"),
        ({"event": "s=1", "order": "1,2"}, "are for classes"),
    ],
)
def test_competing_values_that_cannot_be_meant_are_refused(load, study, options, message):
    with pytest.raises(kofn.InputError, match=message):
        load({"t": study[1].time, "s": np.arange(60) % 3}, target="t", **options)
