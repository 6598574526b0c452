"""Labels as a table of stays in zones."""

import pandas as pd


def in_walk_order(labels: pd.DataFrame) -> pd.DataFrame:
    """The labels a sequence at a time, each in time order, with the sequences numbered in `walk`."""
    numbered = labels.assign(walk=labels.groupby(["recording", "seq"], sort=False, dropna=False).ngroup())
    return numbered.sort_values(["walk", "t"], kind="stable", ignore_index=True)


def zone_visits(labels: pd.DataFrame) -> pd.DataFrame:
    """A row for each unbroken stay in a zone. A stay ends where the next frame of its sequence begins."""
    frames = in_walk_order(labels)
    frames["until"] = frames.groupby("walk")["t"].shift(-1).fillna(frames["t"])
    place = pd.DataFrame({"walk": frames["walk"], "zone": pd.factorize(frames["zone"])[0]})
    stay = place.diff().ne(0).any(axis=1).cumsum()
    visits = frames.groupby(stay).agg(
        recording=("recording", "first"),
        seq=("seq", "first"),
        zone=("zone", "first"),
        first_frame=("frame", "first"),
        last_frame=("frame", "last"),
        start=("t", "first"),
        end=("until", "last"),
        frames=("frame", "size"),
    )
    visits.insert(7, "seconds", (visits["end"] - visits["start"]).round(6))
    return visits.dropna(subset="zone").reset_index(drop=True)
