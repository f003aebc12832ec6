"""Made-up files with the layouts of ATLAS's."""

import h5py
import numpy as np
import pandas as pd
from numpy.lib.recfunctions import append_fields

from redescent.data.sources import BUNDLED_FOLDER

FLAVOUR = "HadronConeExclTruthLabelID"


def write_events(columns):
    """With the names and the marker of the Higgs challenge."""
    rng = np.random.default_rng(0)
    for number, name in enumerate(("background", "signal")):
        events = pd.DataFrame(rng.normal(number / 3, 1, (6000, len(columns))), columns=columns)
        events["PRI_jet_num"] = rng.integers(4, size=len(events))
        events.loc[::9, "DER_mass_MMC"] = -999
        events["Weight"] = rng.choice([-1, 1, 1, 1, 2, 3], len(events)) / 100**number
        events.assign(EventId=2 * events.index + number, Label=name[0]).to_csv(f"{name}.csv")


def write_jets(path="jets.h5", n_jets=8000):
    """The bundled jets, with random flavours. The tracks of heavier ones are displaced further."""
    rng = np.random.default_rng(0)
    with h5py.File(BUNDLED_FOLDER / "jets.h5") as file:
        jets, tracks = file["jets"][:n_jets], file["tracks"][:n_jets]
    flavours = rng.choice([0, 4, 5, 15], n_jets, p=[0.4, 0.29, 0.3, 0.01])
    tracks["d0"] += rng.normal(0, 0.3 * (flavours[:, None] % 3), tracks.shape)
    with h5py.File(path, "w") as file:
        file["jets"] = append_fields(jets, FLAVOUR, flavours.astype("i4"), usemask=False)
        file["tracks"] = tracks
    return pd.DataFrame(jets).assign(flavour=flavours, n_tracks=tracks["valid"].sum(axis=1))
