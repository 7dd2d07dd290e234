"""Take what identifies a person out of a recording."""

from dataclasses import replace

from ...recording import Recording
from ..mne_objects import MneOrigin
from .disk import quiet


def anonymized(recording: Recording) -> Recording:
    """Return the recording without the subject's details and the date."""
    origin = recording.origin
    if isinstance(origin, MneOrigin):
        template = origin.template.copy()
        with quiet():
            template.set_meas_date(None).anonymize(verbose="error")
        origin = MneOrigin(template, origin.rows, origin.annotations)
    return replace(recording, origin=origin, start=None)
