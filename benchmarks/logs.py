"""Public sensor logs, from the folder that SIGPCA_TEST_DATA names. data/README.md gives their origins."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

import sigpca


def path(name: str) -> Path:
    if not (folder := os.environ.get("SIGPCA_TEST_DATA")):
        sys.exit(f"Set SIGPCA_TEST_DATA to the folder that holds sensors/{name}.")
    return Path(folder) / "sensors" / name


def _dated(name: str, **options: str) -> pd.DataFrame:
    return pd.read_csv(path(name), index_col=0, parse_dates=True, **options)


def transformer() -> pd.DataFrame:
    """ETTh1 (Zhou et al. 2021): loads and oil temperature, hourly."""
    return _dated("ETTh1.csv")


def particulates() -> tuple[pd.DataFrame, pd.DataFrame]:
    """AQI-36 (Yi et al. 2016): the readings of 36 stations, and the same with the benchmark's gaps."""
    return _dated("pm25_ground.txt"), _dated("pm25_missing.txt")


def metro() -> np.ndarray:
    """Hangzhou's metro passengers (X. Chen's transdim): station × day × ten minutes."""
    return loadmat(path("hangzhou.mat"))["tensor"].astype(float)


def everyday() -> dict[str, pd.DataFrame]:
    """An office (Candanedo and Feldheim 2016), SKAB's healthy pump, and a year of NREL's weather."""
    office = pd.read_csv(path("office_datatraining.txt"), parse_dates=["date"]).set_index("date")
    names = [
        "GHI (W/m^2)",
        "DNI (W/m^2)",
        "DHI (W/m^2)",
        "Dry-bulb (C)",
        "Dew-point (C)",
        "RHum (%)",
        "Wspd (m/s)",
    ]
    weather = pd.read_csv(path("723170TYA.CSV"), skiprows=1)[names].astype(float)
    return {
        "office": office.iloc[:, :5],
        "pump": _dated("skab/anomaly-free.csv", sep=";"),
        "weather": weather,
    }


def air_quality() -> np.ndarray:
    """The UCI air-quality log (De Vito et al. 2008), with its own gaps."""
    return sigpca.read(path("AirQualityUCI.csv"), missing=-200).data
