import pytest

from sigpca.io.labels import kind_from_label

LABELS = {
    "eog": ["EOG1", "VEOG", "hEOG", "EOG 061", "EEG EOG-Ref", "EOG horizontal", "LOC-A2", "E1-M2", "EOGvu"],
    "ecg": ["ECG", "EKG1", "EEG EKG1-REF", "ECG II"],
    "emg": ["EMG", "EMG submental", "Chin1-Chin2", "Leg L"],
    "stim": ["Status", "TRIGGER", "STI 014", "STI101", "Event marker"],
    "misc": [
        "acc1",
        "Accel X",
        "AccZ",
        "x_dir",
        "Resp oro-nasal",
        "SpO2",
        "POL $A1",
        "POL DC01",
        "Photic",
        "EEG.RawCq",
        *(
            "EEG Effort-Ref",
            "CQ_AF3",
            "RAW_CQ",
            "EQ.AF3",
            "Sound",
            "Light",
            "IBI",
            "BURSTS",
            "SUPPR",
            "EtCO2",
        ),
    ],
    None: [
        "Fp1",
        "Fc5.",
        "EEG Fp1-Ref",
        "EEG 001",
        "E1",
        "A1",
        "POL T1",
        "Temporal",
        "Block",
        "Occ",
        "STN1",
        "",
    ],
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_as_recorders_write_them(kind):
    assert {label: kind_from_label(label) for label in LABELS[kind]} == dict.fromkeys(LABELS[kind], kind)


def test_no_standard_electrode_is_taken_for_something_else():
    import mne

    for name in ("biosemi256", "GSN-HydroCel-257", "easycap-M1", "brainproducts-RNP-BA-128"):
        assert not any(map(kind_from_label, mne.channels.make_standard_montage(name).ch_names))
