"""The fast engine beside NetKet's drivers, with the same network, samples and chains."""

import contextlib
import warnings

from steps_timing import milliseconds, race, stepper, times

from redescent.tasks.nqs.vmc.task import Vmc
from redescent.tasks.nqs.vmc.trainer import VmcTrainer

WIDTHS = (16, 64, 256)
# The least speed-up aimed for at each width.
AIMS = {
    ("invariant", "sgd"): (40, 40, 40),
    ("invariant", "adam"): (40, 40, 40),
    ("invariant", "sr"): (15, 100, 300),
    ("dense", "sr"): (1, 3, 12),
    ("dense", "sgd"): (1.5, 1.5, 1.5),
}


def peers(settings, parameters):
    """NetKet's driver; for SR each of its ways to solve for the step."""
    import netket as nk

    from redescent.tasks.nqs.vmc.netket_engine import GaugeEngine

    # NetKet advises against its older driver for wide networks, where that is yet the fastest.
    warnings.simplefilter("ignore", nk.errors.InsufficientSamplesForSRWarning)

    def with_driver(driver, **options):
        engine = GaugeEngine(settings, 0, parameters)
        operator, rule = engine.operator, engine.driver.optimizer
        engine.driver = driver(operator, rule, variational_state=engine.state, **options)
        return engine

    if settings.optimizer != "sr":
        return {"VMC": GaugeEngine(settings, 0, parameters)}
    shift = {"diag_shift": settings.diag_shift}
    return {
        "VMC_SR, Jacobian": with_driver(nk.driver.VMC_SR, on_the_fly=False, **shift),
        "VMC_SR, on the fly": with_driver(nk.driver.VMC_SR, use_ntk=True, on_the_fly=True, **shift),
        "VMC with SR": with_driver(nk.driver.VMC, preconditioner=nk.optimizer.SR(**shift)),
    }


def rows(wanted, device):
    for (network, optimizer), aims in AIMS.items():
        case = f"{network.title()} 3×3, {'Adam' if optimizer == 'adam' else optimizer.upper()}"
        for width, aim in zip(WIDTHS, aims, strict=True):
            if not wanted(f"{case} {width}"):
                continue
            settings = Vmc(network=network, optimizer=optimizer, width=width)
            ours = VmcTrainer(settings, 0, device).engine
            with contextlib.redirect_stdout(None):  # NetKet announces its choices
                engines = {"ours": ours, **peers(settings, ours.parameters)}
            seconds = race({name: stepper(engine) for name, engine in engines.items()})
            own = seconds.pop("ours")
            best = min(seconds, key=seconds.get)
            yield {
                "Case": case,
                "Width": width,
                "ms per step": milliseconds(own),
                "NetKet, ms": milliseconds(seconds[best]),
                "Its fastest driver": best,
                "Speed-up": times(seconds[best] / own),
                "Aim": f"{aim}×",
            }
