//! Each shortcut past kustomize gives the real program's output, and is not taken where it would not.

use fastrand::Rng;

use crate::common::{Output, Repo};

const FOLDERS: usize = 300;

const SCALARS: [&str; 66] = [
    "a",
    "a b",
    "1",
    "-7",
    "0",
    "0.5",
    "true",
    "null",
    "~",
    "''",
    "'1'",
    "\"true\"",
    "'on'",
    "'null'",
    "100m",
    "1.2.3",
    "12:30",
    "'12:30'",
    "'2001-01-01'",
    "'0x1f'",
    "'1e3'",
    "'1_000'",
    "'='",
    "é ✓ 🙂",
    "\"a\\nb\"",
    "\"a\\tb\"",
    "' a '",
    "'a: b'",
    "'#a'",
    "a#b",
    "https://a.test/?b=c&d",
    "'<<'",
    "'~'",
    "${A}",
    "'${A}'",
    "\"${A}.test\"",
    "a-${A}",
    "'*.${A}'",
    "'a: ${A}'",
    "'${A} #b'",
    "\"it's ${A}\"",
    "'- ${A}'",
    "${A}:",
    "$A $$B {{ $c }} and a text that is long enough for kustomize to break it at a space",
    "${A:=1}",
    "{}",
    "[]",
    "[a, 1, '${A}']",
    "{b: 1, a: [c]}",
    "|\n    a\n    b: ${A}",
    "|-\n    a\n\n      b",
    ">-\n    a\n    b ${A}",
    "| # c\n    ---a",
    "a\n    b",
    "a # c",
    "&x b",
    "on",
    "0644",
    "2001-01-01",
    "1.0",
    "1e3",
    "+1",
    ">\n    a\n      b\n    c",
    "!!str 1",
    "|+\n    a\n",
    "${A} and a text that is long enough for kustomize to break it at one of its many spaces",
];
const KEYS: [&str; 14] =
    ["a", "B", "a-b", "a.b", "aB", "a_b", "a1", "z", "_a", "'1'", "a/b", "k8s", "ka", "'on'"];
const KINDS: [(&str, &str); 12] = [
    ("shop.test/v1", "Widget"),
    ("shop.test/v1", "ClusterWidget"),
    ("a.shop.test/v1beta1", "Widget"),
    ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
    ("shop.test/v1", "Service"),
    ("v1", "ConfigMap"),
    ("v1", "ServiceAccount"),
    ("v1", "Namespace"),
    ("apps/v1", "Deployment"),
    ("networking.k8s.io/v1", "Ingress"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("rbac.authorization.k8s.io/v1", "RoleBinding"),
];

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

fn object(random: &mut Rng) -> String {
    let ((api_version, kind), name) =
        (pick(random, &KINDS), pick(random, &["a", "b", "a-b", "default"]));
    let namespace = pick(random, &["", "", "  namespace: one\n", "  namespace: default\n"]);
    let mut text =
        format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{namespace}");
    if random.u8(..3) == 0 {
        let value = pick(random, &SCALARS).replace('\n', "\n  ");
        text += &format!("  annotations:\n    {}: {value}\n", pick(random, &KEYS));
    }
    if kind == "ConfigMap" && random.bool() {
        text += "data: {a: 'ENC[b]'}\nsops: {mac: c, lastmodified: '2026-01-01T00:00:00Z'}\n";
    } else if kind == "RoleBinding" {
        text += "subjects: [{kind: ServiceAccount, name: a, namespace: one}]\n";
    } else if api_version.contains("shop") || kind == "HelmRelease" {
        let mut keys = KEYS;
        random.shuffle(&mut keys);
        text += "spec:\n";
        for key in &keys[..3] {
            text += &format!("  {key}: {}\n", pick(random, &SCALARS));
        }
    }
    text
}

/// The problems of the comparison with kustomize, and how many builds took each shortcut.
fn compare(repo: &Repo) -> (Vec<String>, [usize; 2]) {
    let mut scan = repo.preadmit();
    scan.env("PREADMIT_KUSTOMIZE_SHORTCUTS", "compare");
    let output = Output::of(scan.args(["scan", "--verbose", "--format", "json"]));
    let mut differences = output.rows("problems", &["/message"]);
    differences.retain(|it| it.contains("differs from kustomize's own"));
    let count = |name| {
        let lines = output.stderr.lines().filter(|it| it.ends_with(name));
        lines.filter_map(|it| it.split('`').nth(1)).collect::<std::collections::BTreeSet<_>>().len()
    };
    (differences, ["without kustomize", "without the built-in schema"].map(count))
}

#[test]
fn a_list_of_files_is_built_as_kustomize_builds_it() {
    let (repo, random) = (Repo::new(), &mut Rng::with_seed(0));
    for folder in 0..FOLDERS {
        let mut namespace = || pick(random, &["", "namespace: two\n", "namespace: ${NAMESPACE}\n"]);
        let (outer, inner) = (namespace(), namespace());
        repo.write(
            format!("f{folder}/kustomization.yaml"),
            format!("{outer}resources: [a.yaml, base]\n"),
        )
        .write(
            format!("f{folder}/base/kustomization.yaml"),
            format!("{inner}resources: [b.yaml]\n"),
        )
        .write(
            format!("f{folder}/a.yaml"),
            format!("---\n{}--- # c\n{}", object(random), object(random)),
        )
        .write(format!("f{folder}/base/b.yaml"), object(random));
    }
    let (differences, [listed, _]) = compare(&repo);
    let texts = |message: &String| {
        let folder = message.split('`').nth(1).unwrap();
        let files = ["kustomization.yaml", "a.yaml", "base/kustomization.yaml", "base/b.yaml"];
        format!(
            "{message}\n{}",
            files.map(|it| repo.read(&format!("{folder}/{it}"))).join("#####\n")
        )
    };
    assert!(differences.is_empty(), "{}", differences.iter().map(texts).collect::<String>());
    assert!((FOLDERS / 10..FOLDERS).contains(&listed), "{listed} builds took the shortcut");
}

#[test]
fn the_built_in_schema_is_left_out_only_where_no_patch_needs_it() {
    let pod = |name: &str| {
        format!(
            "apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: {name}}}]}}"
        )
    };
    let widget = |spec: &str| {
        format!("apiVersion: shop.test/v1, kind: Widget, metadata: {{name: a}}, spec: {{{spec}}}")
    };
    let role = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}";
    for (spec, patch, target, is_left_out) in [
        ("a: [{name: a}]".to_owned(), widget("a: [{name: b}]"), "", true),
        ("a: 1".into(), widget("a: 2"), "target: {kind: Widget}", true),
        ("a: 1".into(), widget("a: 2"), "target: {group: shop.test}", true),
        ("a: 1".into(), pod("b"), "", false),
        ("a: 1".into(), widget("containers: [{name: b}]"), "Target: {kind: Pod}", false),
        ("a: {apiVersion: v1, kind: Pod}".into(), widget("a: {spec: {}}"), "", false),
        ("a: 1".into(), widget("containers: [{name: b}]"), "target: {name: a}", false),
        ("a: 1".into(), widget("containers: [{name: b}]"), "target: {kind: 'Widget|Pod'}", false),
        (format!("a: {{{}}}", pod("a")), widget("a: {spec: {containers: [{name: b}]}}"), "", false),
    ] {
        let repo = Repo::new();
        let objects =
            format!("---\n{{{}}}\n---\n{{{}}}\n---\n{{{role}}}\n", pod("a"), widget(&spec));
        let entry = format!("- patch: \"---\\n{{{patch}}}\"\n  {target}\n");
        repo.write("app/all.yaml", objects).write(
            "app/kustomization.yaml",
            format!("namespace: shop\nresources: [all.yaml]\npatches:\n{entry}"),
        );
        assert_eq!(repo.rendered().len(), 3, "{patch} {target}");
        assert_eq!(compare(&repo), (Vec::new(), [0, is_left_out.into()]), "{patch} {target}");
    }
}

#[test]
fn a_list_of_files_starts_no_build_unless_shortcuts_are_off() {
    let repo = Repo::new();
    repo.write("app/kustomization.yaml", "resources: [a.yaml]\n")
        .write("app/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n");
    let runs = |setting| {
        let mut scan = repo.preadmit();
        scan.env("PREADMIT_KUSTOMIZE_SHORTCUTS", setting).args(["scan", "--verbose"]);
        Output::of(&mut scan).stderr.matches("running kustomize").count()
    };
    // The first scan asks for the version.
    assert_eq!([runs(""), runs(""), runs("off")], [1, 0, 1]);
}

#[test]
fn a_binding_follows_a_service_account_that_a_base_moves() {
    let repo = Repo::new();
    let binding = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\n\
        metadata: {name: a}\nsubjects: [{kind: ServiceAccount, name: a, namespace: default}]\n";
    repo.write("app/kustomization.yaml", "resources: [binding.yaml, base]\n")
        .write("app/binding.yaml", binding)
        .write("app/base/kustomization.yaml", "namespace: shop\nresources: [a.yaml]\n")
        .write("app/base/a.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n");
    assert_eq!(repo.rendered()[1]["subjects"][0]["namespace"], "shop");
}
