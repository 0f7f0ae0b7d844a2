"""The table of a study on a recording."""

from studies.tables.ensembles import format_ensembles


def test_table_flags_failed_validation_and_unreliable_exponents():
    ensemble = {
        "exponents": [0.9, 0.0, -5.0],
        "standard_errors": [0.01, 0.01, 0.1],
        "unreliable": [False, False, True],
        "kaplan_yorke": {"value": 2.18, "error": 0.01},
        "members": [[0.9, 0.0, -5.0]] * 5,
        "accepted": 3,
        "rejected": 20,
    }
    recording = {"samples": 4000, "dt": 0.05, "time_unit": "second", "notes": ["Column *a*."]}
    table = format_ensembles(recording, {"ESN": ensemble})
    assert table.startswith("**ESN: 2 of 5 members failed closed-loop validation")
    assert "-5.0000 ± 0.1000 (unreliable)" in table
    assert "2.18" not in table
    assert r"\*a\*" in table
