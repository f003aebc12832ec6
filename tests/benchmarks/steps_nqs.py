"""The fast engine beside NetKet's drivers, with the same network, samples and chains."""

import contextlib
import warnings
from functools import partial
from types import SimpleNamespace

import jax
from steps_timing import milliseconds, race, stepper, times

from redescent.tasks.nqs.vmc.task import Vmc
from redescent.tasks.nqs.vmc.trainer import VmcTrainer, make_trainer
from redescent.tasks.usercode import find_code

WIDTHS = (16, 64, 256)
# The least speed-up aimed for at each width.
AIMS = {
    ("invariant", "sgd"): (40, 40, 40),
    ("invariant", "adam"): (40, 40, 40),
    ("invariant", "sr"): (15, 100, 300),
    ("dense", "sr"): (1, 3, 12),
    ("dense", "sgd"): (1.5, 1.5, 1.5),
}


def peers(settings, make_engine):
    """NetKet's driver; for SR each of its ways to solve for the step."""
    import netket as nk

    # NetKet advises against its older driver for wide networks, where that is yet the fastest.
    warnings.simplefilter("ignore", nk.errors.InsufficientSamplesForSRWarning)

    def with_driver(driver, **options):
        engine = make_engine()
        operator, rule = engine.operator, engine.driver.optimizer
        plain = driver(operator, rule, variational_state=engine.state, **options)

        def advance(start, stop):
            plain.run(stop - start, out=None, show_progress=False)
            jax.block_until_ready(plain.state.parameters)

        return SimpleNamespace(advance=advance)

    if settings.optimizer != "sr":
        return {"VMC": with_driver(nk.driver.VMC)}
    shift = {"diag_shift": settings.diag_shift}
    return {
        "VMC_SR, Jacobian": with_driver(nk.driver.VMC_SR, on_the_fly=False, **shift),
        "VMC_SR, on the fly": with_driver(nk.driver.VMC_SR, use_ntk=True, on_the_fly=True, **shift),
        "VMC with SR": with_driver(nk.driver.VMC, preconditioner=nk.optimizer.SR(**shift)),
    }


def heisenberg(sites):
    import netket as nk

    return nk.operator.Heisenberg(nk.hilbert.Spin(1 / 2, sites, total_sz=0), nk.graph.Chain(sites))


def rbm(width, hilbert):
    import netket as nk

    return nk.models.RBM(alpha=width / hilbert.size)


def own_system(sites):
    named = {"hamiltonian": "steps_nqs:heisenberg", "model": "steps_nqs:rbm"}
    digests = {f"{key}_digest": find_code(name).digest for key, name in named.items()}
    return Vmc(**named, **digests, hamiltonian_args={"sites": sites}, width=sites)


def timed(case, width, aim, settings, ours, make_peer):
    with contextlib.redirect_stdout(None):  # NetKet announces its choices
        engines = {"ours": ours, **peers(settings, make_peer)}
    seconds = race({name: stepper(engine) for name, engine in engines.items()})
    own = seconds.pop("ours")
    best = min(seconds, key=seconds.get)
    return {
        "Case": case,
        "Width": width,
        "ms per step": milliseconds(own),
        "NetKet, ms": milliseconds(seconds[best]),
        "Its fastest driver": best,
        "Speed-up": times(seconds[best] / own),
        "Aim": f"{aim}×",
    }


def rows(wanted, device):
    for (network, optimizer), aims in AIMS.items():
        case = f"{network.title()} 3×3, {'Adam' if optimizer == 'adam' else optimizer.upper()}"
        for width, aim in zip(WIDTHS, aims, strict=True):
            if not wanted(f"{case} {width}"):
                continue
            # A short run would be compiled for a quick start, and not for quick steps.
            settings = Vmc(
                network=network, optimizer=optimizer, width=width, chains=16, steps=10**6
            )
            ours = VmcTrainer(settings, 0, device).engine
            from redescent.tasks.nqs.vmc.netket_engine import GaugeEngine

            yield timed(
                case, width, aim, settings, ours, partial(GaugeEngine, settings, 0, ours.parameters)
            )
    for sites in (10, 32):
        if wanted(case := f"RBM on {sites} Heisenberg spins, SR"):
            settings = own_system(sites)

            def make_engine(settings=settings):
                with contextlib.redirect_stdout(None):
                    return make_trainer(settings, 0, device).engine

            yield timed(case, sites, 1, settings, make_engine(), make_engine)
