"""The nine real fields on which the codecs are compared, prepared as for the peers' published table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pairs import lacks_peer

from postmoore.compress.arrays.field import Array
from postmoore.compress.arrays.source import ReadOptions
from postmoore.compress.readers import open_fields, select

_FOLDER = Path(__file__).parent.parent.parent / "shared" / "data" / "fields"

# The predictive codec's constants were tuned on these four only.
TUNED_ON = ("vorticity", "femm", "theta", "stageiv")

_FIELDS = {
    "vorticity_41x128x128.f32": None,
    "femm_3d.h5": "/data/1/meshes/B/z",
    "theta_colpex.nc": "air_potential_temperature",
    "stageiv_precip.nc": "Total_precipitation_surface_1_Hour_Accumulation",
    "wmag_91x91x91.f32": None,
    "a1b_north_america.nc": "air_temperature",
    "uvt_groups.nc": "/grp1/U",
    "pop_ocean.nc": "t",
    "bmad_particles.h5": "/data/00001/particles/position/x",
}


def fields_folder() -> Path:
    return _FOLDER if _FOLDER.is_dir() else lacks_peer("the real fields in ../shared/data/fields")


def peer_fields() -> Iterator[tuple[str, Array]]:
    """Land is set to the mean of the sea, so that no codec has to deal with missing points."""
    for file, variable in _FIELDS.items():
        path = fields_folder() / file
        options = ReadOptions() if variable else ReadOptions(shape=path.stem.partition("_")[2])
        with open_fields(path, options) as fields:
            values, missing = select(fields, variable, path)[0].read_all()
        values[missing] = values[~missing].mean()
        yield file.partition("_")[0], np.squeeze(values)
