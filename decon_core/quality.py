def check_quality(calibration):
    return {
        "samples": [{"sample": s} for s in calibration.problem.samples],
        "noise": {},
        "warnings": [],
    }
