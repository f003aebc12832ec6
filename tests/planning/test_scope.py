from redescent.planning.planner import make_plan


def test_only_the_documents_settings_and_data_have_the_scope_paper(bundled_config):
    def scopes(suite):
        report = make_plan({**bundled_config, "suite": suite}).report
        return {name: standing.scope for name, standing in report.studies.items()}

    assert (scopes("demo")["jet_pt"], scopes("demo")["gauge_2x2"]) == ("simulated", "miniature")
    bundled_config["suites"]["paper"]["jet_pt"]["epochs"] = 10
    bundled_config["datasets"]["wh1lbb4"]["features"] = ["ETMiss"]
    bundled_config["suites"]["paper"]["mlp_deep"]["seeds"] = 3
    changed = [name for name, scope in scopes("paper").items() if scope != "paper"]
    assert [scopes("paper")[name] for name in changed[:2]] == ["miniature", "other_data"]
    our_own = ["ising_explanation", "ising_vmc_more_seeds", "ising_reuse", "ising_sizes"]
    our_own += ["random_features_sizes"]
    assert changed == ["jet_pt", "prior_balanced", "prior_natural", *our_own]


def test_the_wording_of_a_credit_changes_no_scope(bundled_config):
    bundled_config["datasets"]["jetset"]["credit"] = "simulated data of ATLAS"
    bundled_config["datasets"]["simulated_jets"]["credit"] = "ATLAS open data"
    for suite, scope in (("paper", "paper"), ("demo", "simulated")):
        plan = make_plan({**bundled_config, "suite": suite, "studies": "jet_pt"})
        assert plan.report.studies["jet_pt"].scope == scope
