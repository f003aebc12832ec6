"""What the names of columns, and the states of runs, usually mean in training logs."""

import re
from typing import Literal

from redescent.cli.words import words

Outcome = Literal["finished", "failed", "unfinished", "unknown", "unstated"]

_TIME = "((trainer|train|training|global|current) )*(epoch|step|iteration|iter)"
_SEED = "(.* )?seed( id| index)?|random state"
_RUN = (
    "(run|trial|job|fold|rep|repeat|repetition|replica|replicate|version)"
    "( id| uuid| name| number| index| idx)?|id|uuid|name|number"
)
_STATUS = "((run|job|trial) )?(status|state)"
_FAILURE_FLAG = (
    "((is|has|did) )?(diverged?|failed|crashed|killed|oom|nan)|(exit|return) ?(code|status)"
)
_SUCCESS_FLAG = "((is|has|did) )?(finished|completed?|succeeded)"
_SETTING = (
    "params .*|(.* )?(lr|learning rate|model|arch|architecture|network|optimizer|optimiser|dataset"
    "|split|phase|stage|width|depth|layers|batch size|dropout|weight decay|label noise|n train)"
    "|key|metric|tag"
)
_BOOKKEEPING = (
    "time|runtime|timestamp|datetime|date|created|updated|duration|elapsed|seconds|host|hostname"
    "|node|gpu|device|memory|user|notes?|comments?|tags|sweep|commit|source|unnamed|best|stopped"
)
_ERROR = (
    "loss|err|error|mse|rmse|mae|nll|infidelity|gap|drop|std|var|(?<!explained )variance|minus|neg"
    "|negative"
)
_ACCURACY = (
    r"acc|accuracy|accuracies|auc|auroc|aucroc|rocauc|auprc|aupr|f 1|top \d+|r 2|recall|fidelity"
    r"|(m )?io u|m?iou|dice|m ap|average precision|(val|valid|test|train|eval)acc|accu|prec \d+"
    r"|jaccard|exact match|success rate|pass \d+|roc|tpr|tnr|ndcg|mrr|explained variance"
)
_SCORE = (
    "score|reward|return|precision|efficiency|purity|rejection|significance|sensitivity|specificity"
    "|overlap|likelihood|elbo|psnr|ssim|bleu|rouge|mcc|map|ap|correct|correlation|corr"
    "|pearson|spearman|matthews|kappa|meteor|quality"
)
_FINISHED = (
    "ok|finished|completed?|done|success|successful|succeeded|converged|passed"
    "|early stop(ped)?|stopped early"
)
_FAILED = (
    "crash(ed)?|fail(ed|ure)?|killed|diverged|collapsed|stalled|error(ed)?|oom|out of memory"
    "|timeout|timed? out|cancell?ed|aborted|interrupted|preempted|pruned"
)
_UNFINISHED = "running|pending|queued|waiting|scheduled|unfinished|incomplete|in progress"


def _is(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(pattern, words(name)))


def _has(pattern: str, name: str) -> bool:
    return bool(re.search(rf"\b({pattern})\b", words(name)))


def is_time(name: str) -> bool:
    """`epochs` and `max_steps` are settings, and `best_epoch` is a result."""
    return _is(_TIME, name)


def is_seed(name: str) -> bool:
    return _is(_SEED, name)


def identifies_runs(name: str) -> bool:
    return is_seed(name) or _is(_RUN, name)


def is_status(name: str) -> bool:
    return _is(f"{_STATUS}|{_FAILURE_FLAG}|{_SUCCESS_FLAG}", name)


def is_setting(name: str) -> bool:
    return _is(_SETTING, name)


def is_result(name: str) -> bool:
    """Whether a column may well differ between runs that have the same settings."""
    results = "|".join((_ERROR, _ACCURACY, _SCORE, _BOOKKEEPING))
    return not name or is_status(name) or (_has(results, name) and not is_setting(name))


def is_accuracy(name: str) -> bool:
    """Whether a metric is surely best at 1, or at 100%."""
    return _has(_ACCURACY, name) and not _has(_ERROR, name)


def is_error(name: str) -> bool:
    return _has(_ERROR, name)


def may_be_score(name: str) -> bool:
    """Whether a metric is often, but not always, better when it is higher."""
    return _has(_SCORE, name) and not _has(_ERROR, name)


def outcome(state: str, column: str = "status") -> Outcome:
    """Slurm writes states such as `CANCELLED by 1234`, so one word shows a failure."""
    if not state:
        return "unstated"
    if _is(_FINISHED, state):
        return "finished"
    if not _is(_STATUS, column):
        is_set = not _is("false|no|0( 0)?", state)
        return "failed" if is_set == _is(_FAILURE_FLAG, column) else "finished"
    if _is(_UNFINISHED, state):
        return "unfinished"
    return "failed" if _has(_FAILED, state) and not _has("no|not|without", state) else "unknown"
