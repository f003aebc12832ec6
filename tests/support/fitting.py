from redescent.training import loop


def fit(trainer, evaluations, history=None, between_steps=lambda history: None):
    """The outcome of the training loop on one seed."""
    trainer.evaluations, history = evaluations, history or loop.History()
    seeds = {0: (trainer, history)}
    ((_, outcome),) = loop.fit(seeds, trainer.advance, lambda _: between_steps(history))
    return outcome
