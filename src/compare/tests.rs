use super::compare;
use super::model::Change;
use crate::analysis::Action::{Audit, Enforce};
use crate::analysis::Operation::{Create, Delete, Update};
use crate::analysis::Status::{Fail, Pass, Skip, Unknown};
use crate::analysis::*;
use crate::kube::ObjectKey;
use crate::problem::{Code, Problem};
use crate::report::tests::sample::{location, resource};
use crate::report::{Format, ReportBuilder, Style, write_plain};
use crate::secrets::SecretMask;
use crate::value::{FieldPath, yaml};

const CLUSTER: &str = "production";

fn key(kind: &str, namespace: &str, name: &str) -> ObjectKey {
    let [group, kind, namespace, name] = ["", kind, namespace, name].map(Into::into);
    ObjectKey { group, kind, namespace, name }
}

fn check(kind: &str, rule: &str) -> std::sync::Arc<Check> {
    Check { policy_kind: kind.into(), policy: "p".into(), rule: rule.into(), severity: None }.into()
}

/// A finding of the ClusterPolicy `p` on a Deployment.
fn finding(name: &str, status: Status, action: Action) -> Finding {
    Finding {
        cluster: CLUSTER.into(),
        entry_point: "apps".into(),
        check: check("ClusterPolicy", "autogen-check"),
        status,
        action,
        message: "The rule's message.".into(),
        brief: None,
        resource: resource("Deployment", name),
        owner: None,
        field: None,
        location: None,
        related: Vec::new(),
        predecessor: Predecessor::Any,
        faults: (status == Fail).then(|| Faults::only(None).into()),
        is_as_in_base: false,
        is_of_deletion: false,
        next_refusal: None,
        denies: false,
        holds_up: None,
        is_about_secret: false,
        exempted_by: Box::default(),
    }
}

fn web(status: Status, action: Action) -> Finding {
    finding("shop/web", status, action)
}

fn policy(kind: &str) -> PolicySummary {
    PolicySummary {
        cluster: CLUSTER.into(),
        kind: kind.into(),
        name: "p".into(),
        is_loaded: true,
        ..Default::default()
    }
}

fn empty() -> Analysis {
    Analysis::default()
}

/// An analysis with the ClusterPolicy `p`.
fn scan(findings: impl IntoIterator<Item = Finding>) -> Analysis {
    Analysis {
        findings: findings.into_iter().collect(),
        policies: vec![policy("ClusterPolicy")],
        ..empty()
    }
}

fn applying(analysis: Analysis, requests: &[(&str, &str, Operation)]) -> Analysis {
    let request = |&(kind, name, operation)| Admission {
        cluster: CLUSTER.into(),
        resource: resource(kind, name),
        operation,
        by: Sender::Repository,
        verdict: Verdict::Admit,
        is_changed: true,
    };
    Analysis { admissions: requests.iter().map(request).collect(), ..analysis }
}

fn with_problem(analysis: Analysis, problem: Problem) -> Analysis {
    Analysis { problems: vec![problem], ..analysis }
}

/// The totals of the text report, and its sentence on each policy change.
fn summary(base: &Analysis, mut head: Analysis) -> String {
    if head.problems.is_empty() {
        head.objects =
            base.findings.iter().map(|it| (it.cluster.clone(), it.resource.clone())).collect();
    }
    let (gate, mask) = (Default::default(), &SecretMask::default());
    let (listed, acceptances) = (ListedResults::All, Default::default());
    let builder = ReportBuilder { gate, acceptances, base: Some("main".into()), listed, mask };
    let (report, mut text) = (builder.build(&head, Some(compare(&head, base, &[]))), Vec::new());
    write_plain(&report, Format::Text, Style::default(), &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let totals =
        text.lines().rfind(|it| !it.starts_with("next: ")).unwrap().split_once(". ").unwrap().0;
    let changes =
        text.lines().filter_map(|it| it.strip_prefix("policy change: ")?.split_once("  "));
    [totals]
        .into_iter()
        .chain(changes.map(|(_, sentence)| sentence))
        .collect::<Vec<_>>()
        .join(" | ")
}

const EDITS_WEB: (&str, &str, Operation) = ("Deployment", "shop/web", Update);
const EDITS_POLICY: (&str, &str, Operation) = ("ClusterPolicy", "p", Update);

#[test]
fn findings_are_compared_by_identity() {
    let in_container = |name: &str| {
        let pod = yaml(&format!("containers: [{{name: {name}}}]"));
        let field = FieldPath::of(&["containers"]).item(0).key("image").keyed(&pod);
        Finding { faults: Some(Faults::only(Some(field)).into()), ..web(Fail, Enforce) }
    };
    let base =
        scan([Finding { location: Some(location("a.yaml", "x", "x")), ..in_container("app") }]);
    let moved = Finding {
        entry_point: "renamed".into(),
        location: Some(location("b.yaml", "\n\nx", "x")),
        ..in_container("app")
    };
    let broken = Problem::error(Code::RenderFailed, "kustomize failed");
    for (head, expected) in [
        (scan([moved]), "No new findings, 1 already on main"),
        (scan([in_container("sidecar")]), "1 new denial"),
        (applying(scan([web(Pass, Enforce)]), &[EDITS_WEB]), "No new findings, 1 fixed"),
        (applying(scan([]), &[("Deployment", "shop/web", Delete)]), "No new findings, 1 fixed"),
        (scan([web(Unknown, Enforce)]), "1 new unknown result"),
        (with_problem(scan([]), broken.clone()), "1 new error"),
        (with_problem(empty(), broken), "1 new error"),
    ] {
        assert_eq!(summary(&base, head), expected);
    }
}

#[test]
fn what_was_not_checked_is_new_once_the_change_edits_it() {
    let chart = |text| {
        let warning = Problem::warning(Code::NotChecked, "the chart is not cached");
        let problem = Problem { subject: Some(key("HelmRelease", "media", "player")), ..warning };
        with_problem(scan([web(Unknown, Enforce)]), problem.at(location("player.yaml", text, "a")))
    };
    for (head, is_new) in [
        (chart("a: 1"), false),
        (chart("a: 2"), true),
        (applying(chart("a: 1"), &[("HelmRelease", "media/player", Update)]), true),
        (applying(chart("a: 1"), &[("HelmRelease", "media/play", Update)]), false),
        (applying(chart("a: 1"), &[EDITS_WEB]), true),
    ] {
        let base = chart("a: 1");
        let comparison = compare(&head, &base, &[]);
        let changes = [comparison.findings[0].change, comparison.problems[0].1];
        assert_eq!(changes.contains(&Change::New), is_new, "{head:?}");
    }
}

#[test]
fn releases_of_one_missing_chart_are_each_compared_with_their_own() {
    let releases = |inputs: [u64; 2]| {
        let warning = Problem::warning(Code::NotChecked, "chart `app` is not cached");
        let each = inputs.map(|it| Problem { inputs: Some(it), ..warning.clone() });
        Analysis { problems: each.into(), ..empty() }
    };
    let problems = compare(&releases([1, 3]), &releases([1, 2]), &[]).problems;
    let changes: Vec<_> = problems.iter().map(|(_, change)| *change).collect();
    assert_eq!(changes, [Change::Existing, Change::New]);
}

#[test]
fn a_policy_change_lists_the_resources_that_it_affects() {
    let (audited, enforced) = (scan([web(Fail, Audit)]), scan([web(Fail, Enforce)]));
    let excepted = Finding {
        exempted_by: [key("PolicyException", "shop", "legacy")].into(),
        ..web(Skip, Enforce)
    };
    let newcomer = finding("shop/new", Fail, Audit);
    for (base, head, expected) in [
        (&audited, enforced.clone(), "1 new denial | Audit to Enforce: 1 resource violates it"),
        (&empty(), enforced.clone(), "1 new denial | added: 1 resource violates it"),
        (
            &enforced,
            scan([web(Fail, Audit), newcomer]),
            "1 new audit finding, 2 let through, 1 already on main | Enforce to Audit: lets 2 resources through",
        ),
        (&enforced, empty(), "No new findings, 1 let through | removed: lets 1 resource through"),
        (
            &enforced,
            applying(scan([web(Pass, Enforce)]), &[EDITS_POLICY]),
            "No new findings, 1 let through | changed: lets 1 resource through",
        ),
        (
            &enforced,
            applying(scan([web(Pass, Enforce)]), &[EDITS_POLICY, EDITS_WEB]),
            "No new findings, 1 fixed | changed",
        ),
        (
            &enforced,
            applying(scan([excepted]), &[("PolicyException", "shop/legacy", Create)]),
            "No new findings, 1 let through | added: lets 1 resource through",
        ),
        (
            &enforced,
            applying(scan([]), &[("Namespace", "shop", Update)]),
            "No new findings, 1 let through | no longer applies everywhere: lets 1 resource through",
        ),
    ] {
        assert_eq!(summary(base, head), expected);
    }
}

#[test]
fn a_migration_to_cel_lists_where_the_two_disagree() {
    let results = |statuses: [Status; 3], kind: &str| {
        let results = ["shop/a", "shop/b", "shop/c"].into_iter().zip(statuses);
        let results = results.map(|(name, status)| Finding {
            check: check(kind, if kind == "ClusterPolicy" { "check" } else { "" }),
            ..finding(name, status, Enforce)
        });
        Analysis { policies: vec![policy(kind)], ..scan(results) }
    };
    let base = results([Fail, Fail, Pass], "ClusterPolicy");
    assert_eq!(
        summary(&base, results([Fail, Fail, Pass], "ValidatingPolicy")),
        "No new findings, 2 already on main | replaces p: the two agree on every resource"
    );
    assert_eq!(
        summary(&base, results([Fail, Pass, Fail], "ValidatingPolicy")),
        "1 new denial, 1 let through, 1 already on main | replaces p: the two disagree on 2 resources"
    );
}
