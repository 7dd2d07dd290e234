import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import sigpca
from sigpca import InputError, fit_monitor

FAULTS = (1, 4, 5, 10, 11, 19)
# Russell, Chiang and Braatz (2000), Table 4.
PUBLISHED_T2 = (0.008, 0.956, 0.775, 0.666, 0.794, 0.996)
PUBLISHED_Q = (0.003, 0.038, 0.746, 0.659, 0.356, 0.873)


def process(seed=0, rows=1500, width=10, memory=0.5):
    """Three sources and each sensor's noise of 0.2, all with this lag-one correlation."""
    rng = np.random.default_rng(seed)
    slow = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(rows + 100, 3 + width)), axis=0)
    return 5 + slow[100:, :3] @ rng.normal(size=(3, width)) + 0.2 * slow[100:, 3:]


@pytest.fixture
def plant():
    return np.split(process(), [1000])


def table(check):
    return check.to_recording().data


class TestStatistics:
    @pytest.mark.parametrize("scale", ["std", None])
    def test_t2_and_q_are_those_of_a_direct_svd(self, plant, scale):
        baseline, new = plant
        spread = baseline.std(axis=0, ddof=1) if scale else 1
        _, values, axes = np.linalg.svd((baseline - baseline.mean(axis=0)) / spread, full_matrices=False)
        scores = (new - baseline.mean(axis=0)) / spread @ axes.T
        check = fit_monitor(baseline, 3, scale).check(new)
        np.testing.assert_allclose(check.t2, ((scores / values)[:, :3] ** 2).sum(axis=1) * 999)
        np.testing.assert_allclose(check.q, (scores[:, 3:] ** 2).sum(axis=1))

    def test_the_score_is_the_largest_contribution(self, plant):
        baseline, new = plant
        new[300:] *= 1.2
        check = fit_monitor(baseline).check(new)
        np.testing.assert_allclose(check.contributions.max(axis=1), check.score)
        np.testing.assert_array_equal(check.alarms, check.score > 1)

    def test_all_components_leave_no_q(self, plant):
        baseline, new = plant
        new[400:, 4] += 2
        check = fit_monitor(baseline, None).check(new)
        assert not check.q.any() and check.q_limit > 0
        assert check.alarms[400:].all() and check.alarms[:400].mean() < 0.03

    @pytest.mark.parametrize("width", [1, 8])
    def test_sensors_that_share_nothing(self, rng, width):
        x = rng.normal(size=(1400, width))
        x[1300:, 0] += 6
        check = fit_monitor(x[:1000]).check(x[1000:])
        assert check.alarms[303:].all() and check.alarms[:300].mean() < 0.03

    @pytest.mark.parametrize("factor", [1e-200, 1e-13, 1e200])
    @pytest.mark.parametrize("scale", ["std", None])
    def test_a_common_factor_changes_no_verdict(self, plant, factor, scale):
        baseline, new = plant
        scaled = fit_monitor(baseline * factor, 3, scale).check(new * factor)
        np.testing.assert_allclose(scaled.score, fit_monitor(baseline, 3, scale).check(new).score, rtol=1e-6)

    def test_units_and_offsets_change_no_verdict(self, plant):
        baseline, new = plant
        units = 10.0 ** np.arange(-13, 7, 2)
        moved = fit_monitor((baseline + 1e6) * units, 3).check((new + 1e6) * units)
        np.testing.assert_allclose(table(moved), table(fit_monitor(baseline, 3).check(new)), rtol=1e-5)


class TestFalseAlarms:
    @pytest.mark.parametrize("memory", [0, 0.9])
    def test_limits_from_500_autocorrelated_rows_hold(self, memory):
        rates = []
        for seed in range(12):
            baseline, new = np.split(process(seed, 3500, 30, memory), [500])
            check = fit_monitor(baseline, 3).check(new)
            rates.append([check.alarms, check.t2 > check.t2_limit, check.q > check.q_limit])
        rates = np.mean(rates, axis=(0, 2))
        assert (rates > 0.001).all() and (rates < 0.017).all()

    def test_confidence_sets_the_rate(self):
        baseline, new = np.split(process(rows=40_000), [10_000])
        for confidence in (0.9, 0.999):
            rate = fit_monitor(baseline, confidence=confidence).check(new).alarms.mean()
            assert 0.3 < rate / (1 - confidence) < 1.6

    @pytest.mark.parametrize("rows", [20, 54, 60, 70])
    def test_a_baseline_with_about_as_many_rows_as_sensors(self, rows):
        baseline, new = np.split(process(rows=1000, width=60, memory=0), [rows])
        new[-50:, 7] += 5
        check = fit_monitor(baseline, time_axis=0).check(new)
        assert check.alarms[:-50].mean() < 0.03 and check.alarms[-45:].all()


class TestFaults:
    @pytest.mark.parametrize("sensor", [0, 3, 8])
    @pytest.mark.parametrize("fault", ["bias", "noise", "stuck"])
    def test_the_faulty_sensor_is_named(self, plant, rng, sensor, fault):
        baseline, new = plant
        own = new[200:, sensor]
        new[200:, sensor] = {"bias": own + 1.2, "noise": own + 2 * rng.normal(size=300), "stuck": own[0]}[
            fault
        ]
        check = fit_monitor(baseline).check(new)
        assert check.alarms[220:].mean() > 0.9
        assert check.contributions[200:].mean(axis=0).argmax() == sensor
        assert check.summary().values["alarms_led"].argmax() == sensor

    @pytest.mark.parametrize("size", [5, 9.9e37, 1e300])
    def test_a_spike_sounds_once(self, plant, size):
        baseline, new = plant
        new[100, 2] += size
        check = fit_monitor(baseline).check(new)
        assert np.flatnonzero(check.alarms[95:125]).tolist() == [5]
        assert np.isfinite(check.contributions).all() and table(check)[100, 4] == 3

    def test_a_move_of_the_whole_process_among_many_sensors(self):
        baseline, new = np.split(process(width=150), [1400])
        new[50:] += (
            8 * np.sqrt(np.linalg.eigvalsh(np.cov(baseline.T))[-1]) * sigpca.decompose(baseline).loads[:, 0]
        )
        assert fit_monitor(baseline).check(new).alarms[50:].mean() > 0.95

    @pytest.mark.parametrize("level", [0, 0.1])
    def test_a_flat_sensor_that_moves(self, plant, level):
        baseline, new = plant
        baseline[:, 5] = new[:, 5] = level
        new[300:310, 5] += 0.01
        monitor = fit_monitor(baseline)
        check = monitor.check(new.astype(np.float32))
        assert monitor.flat_channels == ["6"] and "any move is an alarm: 6" in repr(monitor)
        assert np.flatnonzero(check.contributions[:, 5]).tolist() == list(range(300, 310))
        assert check.alarms[300:310].all() and check.alarms.mean() < 0.05

    def test_a_lone_sensor_that_sticks_is_found_and_a_coarse_one_may_rest(self, rng):
        x = rng.normal(size=(1200, 3))
        x[:, 1] = x[:, 1].round()
        x[:, 1] = x[:, 1].repeat(8)[:1200]
        x[1050:1110, 1] = x[1100:, 2] = 0
        contributions = fit_monitor(x[:1000]).check(x[1000:]).contributions
        assert np.flatnonzero(contributions[:, 2] > 5).tolist() == list(range(119, 200))
        assert (contributions[50:110, 1] < 1).all()

    def test_duplicates_may_move_together_but_not_apart(self, plant):
        baseline, new = (np.column_stack([x, x[:, 0]]) for x in plant)
        new[400:, 10] += 0.01
        check = fit_monitor(baseline).check(new.astype(np.float32))
        assert check.alarms[:400].mean() < 0.03 and check.alarms[400:].all()
        assert set(check.contributions[400:].argmax(axis=1)) <= {0, 10}

    def test_a_fault_before_an_average_reference_is_seen(self, plant):
        plant[1][300:, 4] += 1.5
        baseline, new = (x - x.mean(axis=1, keepdims=True) for x in plant)
        check = fit_monitor(baseline).check(new)
        assert check.alarms[310:].all() and check.contributions[300:].mean(axis=0).argmax() == 4

    def test_a_glitch_and_a_rarely_used_valve_in_the_baseline_do_not_blind_it(self, plant):
        baseline, new = plant
        baseline[:, 0] = new[:, 0] = 0
        baseline[410:430, 0], baseline[700, 1] = 1, 1000
        new[300:, 6] += 1.5
        check = fit_monitor(baseline).check(new)
        assert check.alarms[310:].mean() > 0.95 and check.alarms[:300].mean() < 0.03


class TestGaps:
    def test_gaps_in_new_data_raise_no_alarm_and_hide_no_fault(self, plant, rng):
        baseline, new = plant
        new[300:, 4] += 2
        new[rng.random(new.shape) < 0.15] = new[50] = np.nan
        monitor = fit_monitor(baseline)
        check = monitor.check(new)
        assert check.alarms[:300].mean() < 0.02 and check.alarms[310:].mean() > 0.98
        assert np.flatnonzero(np.isnan(check.score)).tolist() == [50]
        assert not np.nansum(check.contributions[:300][np.isnan(new[:300])] > 0.9)
        np.testing.assert_array_equal(monitor.check(np.ma.masked_invalid(new)).score, check.score)

    def test_gaps_in_the_baseline_keep_the_limits_honest(self, rng):
        rates = []
        for seed in range(6):
            baseline, new = np.split(process(seed, 4000, 15), [800])
            baseline[rng.random(baseline.shape) < 0.2] = baseline[100:110] = baseline[300:600, 2] = np.nan
            new[3000:, 2] += 2
            alarms = fit_monitor(baseline).check(new).alarms
            rates.append([alarms[:3000].mean(), alarms[3010:].mean()])
        false, caught = np.mean(rates, axis=0)
        assert false < 0.02 and caught > 0.98

    def test_a_sensor_that_the_baseline_barely_has_is_not_watched(self, plant):
        baseline, new = plant
        baseline[:, 1] = baseline[15:, 2] = np.nan
        monitor = fit_monitor(baseline)
        assert monitor.unused == {"2": "mostly missing", "3": "mostly missing"}
        assert monitor.check(new).alarms.mean() < 0.03

    def test_channels_are_matched_by_name_and_may_be_absent(self, plant):
        baseline, new = (pd.DataFrame(x, columns=list("abcdefghij")) for x in plant)
        monitor = fit_monitor(baseline)
        np.testing.assert_allclose(monitor.check(new.iloc[:, ::-1]).score, monitor.check(new).score)
        check = monitor.check(new.drop(columns="c"))
        np.testing.assert_allclose(check.score[:99], monitor.check(new.assign(c=np.nan)[:99]).score)
        assert "absent or marked bad: c" in repr(check)
        assert monitor.check(new.iloc[0]).score == pytest.approx(monitor.check(new).score[:1])


class TestDriftAndModes:
    @pytest.fixture
    def warming(self, rng):
        """A process, and a temperature that rises steadily throughout."""
        rise = np.linspace(20, 26, 6000) + 0.01 * rng.normal(size=6000)
        return np.split(np.column_stack([process(rows=6000, width=5), rise]), [3000])

    def test_drift_that_goes_on_is_normal_but_a_jump_in_it_is_not(self, warming):
        baseline, new = warming
        new[2000:, 5] += 0.2
        monitor = fit_monitor(baseline)
        check = monitor.check(new)
        assert monitor.drifting_channels == ["6"] and "Drifting in the baseline: 6" in repr(monitor)
        assert check.alarms.mean() < 0.02 and check.sensors[2000] == "6"

    def test_a_drifting_sensor_far_out_of_range_is_a_fault_from_the_first_row(self, warming):
        baseline, new = warming
        check = fit_monitor(baseline).check(new + np.eye(6)[5] * 9)
        assert check.alarms.all() and (check.sensors == "6").mean() > 0.99

    def test_sensors_that_drift_together_may_not_drift_apart(self, rng):
        x = rng.normal(size=(4000, 1)).cumsum(axis=0) + 0.2 * rng.normal(size=(4000, 4))
        x[3500:, 1] += 1.5
        check = fit_monitor(x[:3000]).check(x[3000:])
        assert check.alarms[:500].mean() < 0.03 and (check.sensors[520:] == "2").mean() > 0.95

    def test_slow_sensors_are_not_tied_by_chance(self):
        baseline, new = np.split(process(0, 2000, 30, 0.98), [500])
        assert fit_monitor(baseline).check(new).alarms.mean() < 0.03

    def test_a_fault_that_lies_between_two_modes_is_caught(self, rng):
        mode = np.arange(6000) // 500 % 2
        x = rng.normal(size=(6000, 3)) + np.outer(mode, [50, 0, 0])
        x[5200:5400, 0] += 6
        monitor = fit_monitor(x[:4000])
        alarms = monitor.check(x[4000:]).alarms
        assert monitor.n_modes == 2
        assert alarms[:1200].mean() < 0.02 and alarms[1205:1400].all()

    def test_blocks_and_a_saved_monitor_give_the_same(self, warming, tmp_path):
        baseline, new = warming
        new = new[:400]
        new[50:250, 1], new[260:265, 5] = np.nan, np.nan
        fit_monitor(baseline).save(tmp_path / "model")
        monitor, checks = sigpca.load(tmp_path / "model"), [None]
        for block in np.array_split(new, 57):
            checks.append(monitor.check(block, after=checks[-1]))
        whole = fit_monitor(baseline).check(new)
        np.testing.assert_allclose(np.vstack([table(check) for check in checks[1:]]), table(whole))


class TestPlainFaults:
    def test_a_long_silence_is_an_alarm_even_if_all_are_silent(self, plant):
        baseline, new = plant
        new[50:200, 3] = new[300:] = np.nan
        check = fit_monitor(baseline).check(new)
        assert np.flatnonzero(check.contributions[:300, 3] > 5).tolist() == list(range(149, 200))
        assert np.isnan(check.score[300:399]).all() and check.alarms[399:].all()

    def test_a_sensor_may_rest_on_its_floor_but_not_above_it(self, rng):
        light = np.maximum(np.sin(np.arange(4000) / 40) + 0.05 * rng.normal(size=4000), 0)
        x = np.column_stack([light, rng.normal(size=4000)])
        x[3000:3600, 0], x[3700:3800, 0] = 0, 0.5
        frozen = fit_monitor(x[:3000]).check(x[3000:]).contributions[:, 0] == 10
        assert np.flatnonzero(frozen).tolist() == list(range(719, 800))

    @pytest.mark.parametrize("decimals", [1, 2, 4])
    def test_rounding_breaks_no_exact_tie(self, plant, decimals):
        baseline, new = (np.column_stack([x, x[:, 0] + x[:, 1]]) for x in plant)
        new[400:, 10] += 1
        alarms = fit_monitor(baseline).check(new.round(decimals)).alarms
        assert alarms[:400].mean() < 0.03 and alarms[405:].all()

    def test_a_short_baseline_says_what_it_cannot_support(self, plant):
        assert "too short to support" not in repr(fit_monitor(plant[0]))
        assert "50,000 rows" in repr(fit_monitor(plant[0], confidence=0.9999)).replace("\n", " ")


class TestRealLogs:
    def test_skab_beats_its_published_leader(self, real_data):
        runs = [pd.read_csv(path, sep=";", index_col=0) for path in real_data.glob("sensors/skab/*_*.csv")]
        runs = [run.to_numpy() for run in runs]
        faulty = np.concatenate([run[400:, 8] > 0 for run in runs])
        raised = np.concatenate([fit_monitor(run[:400, :8]).check(run[400:, :8]).alarms for run in runs])
        assert 2 * (faulty & raised).sum() / (faulty.sum() + raised.sum()) > 0.78
        assert raised[~faulty].mean() < 0.136 and raised[faulty].mean() > 0.72

    def test_a_pump_that_warms_up_is_healthy(self, real_data):
        pump = sigpca.read(real_data / "sensors/skab/anomaly-free.csv").data
        assert fit_monitor(pump[:3000]).check(pump[3000:]).alarms.mean() < 0.03

    def test_3000_ppm_more_carbon_dioxide_is_an_alarm(self, real_data):
        room, later = (
            pd.read_csv(real_data / f"sensors/office_{name}.txt").iloc[:, 1:6]
            for name in ("datatraining", "datatest2")
        )
        assert (fit_monitor(room).check(later.assign(CO2=later.CO2 + 3000)).sensors == "CO2").mean() > 0.95


class TestBlocks:
    baseline, new = np.split(process(rows=1150), [1000])
    new[60:90, 3] += 1
    new[110:140, 6] = new[110, 6]
    new[40:45, 1] = new[70] = np.nan

    @pytest.fixture(scope="class")
    @classmethod
    def monitor(cls, tmp_path_factory):
        path = tmp_path_factory.mktemp("model") / "monitor.sigpca"
        fit_monitor(cls.baseline).save(path)
        return sigpca.load(path)

    def test_a_saved_monitor_is_the_same(self, monitor):
        fresh = fit_monitor(self.baseline)
        assert repr(monitor) == repr(fresh)
        np.testing.assert_array_equal(table(monitor.check(self.new)), table(fresh.check(self.new)))

    @given(cuts=st.sets(st.integers(1, 149)))
    def test_block_after_block_equals_the_whole(self, monitor, cuts):
        checks = [None]
        for block in np.split(self.new, sorted(cuts)):
            checks.append(monitor.check(block, after=checks[-1]))
        whole = monitor.check(self.new)
        np.testing.assert_allclose(np.vstack([table(check) for check in checks[1:]]), table(whole))
        np.testing.assert_allclose(np.vstack([c.contributions for c in checks[1:]]), whole.contributions)

    def test_single_rows_in_a_reused_buffer(self, monitor):
        buffer, check, scores = np.empty(10), None, []
        for buffer[:] in self.new:
            check = monitor.check(buffer, after=check)
            scores.extend(check.score)
        np.testing.assert_allclose(scores, monitor.check(self.new).score)
        buffer += 1
        with pytest.raises(InputError, match="changed in place"):
            check.contribution_recording()

    def test_later_rows_change_no_earlier_verdict(self, monitor):
        np.testing.assert_allclose(table(monitor.check(self.new[:75])), table(monitor.check(self.new))[:75])

    def test_nothing_is_carried_over_a_break_or_a_bad_span(self, monitor):
        recording = sigpca.read(self.new).replace(breaks=(80,), bad_spans=((100, 110),))
        check = monitor.check(recording)
        np.testing.assert_allclose(check.score[80:100], monitor.check(self.new[80:100]).score)
        np.testing.assert_allclose(check.score[110:], monitor.check(self.new[110:]).score)
        assert np.isnan(check.score[100:110]).all() and not check.alarms[100:110].any()

    def test_a_dask_array_stays_lazy(self, monitor):
        array = pytest.importorskip("dask.array").from_array(self.new, chunks=(13, 4))
        check, whole = monitor.check(array), monitor.check(self.new)
        np.testing.assert_allclose(check.score.compute(), whole.score)
        assert repr(check) == repr(whole)

    def test_a_large_file_streams_in_flat_memory(self, tmp_path, monkeypatch):
        monkeypatch.setattr("sigpca.recording.source.IN_MEMORY_VALUES", 1000)
        monkeypatch.setattr("sigpca.recording.source.BLOCK_VALUES", 2**14)
        x = process(rows=200_000)
        x[90_000:110_000, 6] += 2
        np.save(tmp_path / "log.npy", x)
        monitor = fit_monitor(x[:2000])
        whole = monitor.check(x)
        tracemalloc.start()
        check = monitor.check(tmp_path / "log.npy")
        summary = check.summary()
        sigpca.write(check.contribution_recording(), tmp_path / "contributions.npy")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes / 2
        assert summary.text() == repr(whole)
        np.testing.assert_allclose(np.load(tmp_path / "contributions.npy"), whole.contributions)

    def test_the_summary_names_the_episode(self, monitor):
        values = json.loads(json.dumps(monitor.check(self.new).summary().json()))
        episode = next(episode for episode in values["episodes"] if episode["last"] > 60)
        assert episode["channel"] == "4" and 60 <= episode["first"] <= 65 and 89 <= episode["last"] < 110
        assert values["n_checked"] == 149


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fit_monitor(x, confidence=99), "such as 0.99"),
        (lambda x: fit_monitor(x[:15]), "at least 20"),
        (lambda x: fit_monitor(x, 11), "at most 10"),
        (lambda x: fit_monitor(x * 0), "flat"),
        (lambda x: fit_monitor(x * np.nan), "missing"),
        (lambda x: fit_monitor(np.zeros((30, 3000)), time_axis=0), "at most 2,048"),
        (lambda x: fit_monitor(x).check(x[:, :7]), "10 channels"),
        (lambda x: fit_monitor(x).check(x, after=3), "previous check"),
        (lambda x: fit_monitor(x).check(np.where(np.arange(10) == 4, np.inf, x)), "inf.*channel 5"),
        (lambda x: fit_monitor(np.where(np.arange(10) == 4, np.inf, x)), "inf.*channel 5"),
    ],
)
def test_bad_input_is_explained(plant, call, message):
    with pytest.raises(InputError, match=message):
        call(plant[0])


class TestTennesseeEastman:
    @pytest.fixture
    def folder(self, real_data):
        return real_data / "sensors"

    @staticmethod
    def missed(monitor, folder, name):
        runs = (np.loadtxt(folder / f"d{fault:02d}_te.dat") for fault in (0, *FAULTS))
        normal, *faulty = (getattr(monitor.check(run), name) for run in runs)
        return np.mean(np.array(faulty)[:, 160:] <= np.sort(normal)[-10], axis=1)

    def test_the_published_table(self, folder):
        monitor = fit_monitor(np.loadtxt(folder / "d00.dat").T, 11)
        np.testing.assert_allclose(self.missed(monitor, folder, "t2"), PUBLISHED_T2, atol=0.03)
        np.testing.assert_allclose(self.missed(monitor, folder, "q"), PUBLISHED_Q, atol=0.03)

    @pytest.mark.parametrize("count", ["auto", 11])
    def test_the_score_misses_a_tenth_as_much_with_few_false_alarms(self, folder, count):
        monitor = fit_monitor(folder / "d00.dat", count, time_axis=1)
        assert self.missed(monitor, folder, "score").sum() <= sum(PUBLISHED_Q) / 10
        assert monitor.check(folder / "d00_te.dat").alarms.mean() <= 0.02

    def test_the_cooling_water_step_is_traced_to_its_valve(self, folder):
        check = fit_monitor(np.loadtxt(folder / "d00.dat"), time_axis=1).check(folder / "d04_te.dat")
        assert check.contributions[160:].mean(axis=0).argmax() == 50


class TestGrossFaults:
    @pytest.fixture
    def warming(self, rng):
        x = process(rows=6000)
        x[:, 0] = np.cumsum(0.01 * rng.normal(size=len(x))) + np.minimum(np.arange(len(x)), 400) / 400
        return x[:400], x[400:]

    def test_a_drifting_sensor_that_jumps_stays_in_alarm_until_it_is_back(self, warming):
        baseline, new = warming
        new[100:400, 0] += 2 * np.ptp(baseline[:, 0])
        monitor = fit_monitor(baseline)
        assert monitor.drifting_channels == ["1"]
        check = monitor.check(new[:800])
        assert (check.sensors[100:400] == "1").all()
        assert check.alarms[430:].mean() < 0.05

    def test_the_same_change_by_slow_drift_is_no_alarm(self, warming):
        baseline, new = warming
        new[:800, 0] += np.linspace(0, 2, 800) * np.ptp(baseline[:, 0])
        assert fit_monitor(baseline).check(new[:800]).alarms.mean() < 0.05

    def test_a_jump_is_remembered_alike_in_blocks_and_in_the_whole(self, warming):
        baseline, new = warming
        new[100:, 0] += 2 * np.ptp(baseline[:, 0])
        new[50, 0] = 1e37
        monitor, latest, scores = fit_monitor(baseline), None, []
        for block in np.array_split(new, 23):
            latest = monitor.check(block, after=latest)
            scores.extend(latest.score)
        np.testing.assert_allclose(scores, monitor.check(new).score)

    def test_an_offset_is_credited_to_its_sensor_and_not_to_a_tied_one(self, real_data):
        x = pd.read_csv(real_data / "sensors/ETTh1.csv", index_col=0)[:9300]
        monitor = fit_monitor(x[:8700])
        for name in x:
            faulty = x[8700:].copy()
            faulty.loc[faulty.index[100:], name] += 3 * np.ptp(x[name])
            assert (monitor.check(faulty).sensors[100:] == name).mean() > 0.95


def test_modes_that_overlap_in_every_sensor_are_told_apart(rng):
    x = process(rows=4800)
    x += np.repeat(np.tile(1.5 * rng.normal(size=(3, 10)), (4, 1)), 400, axis=0)
    monitor = fit_monitor(x[:3600])
    assert monitor.n_modes == 3 and not monitor.drifting_channels
    assert monitor.check(x[3600:]).alarms.mean() < 0.03
