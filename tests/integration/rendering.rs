//! Kustomize and Helm without a graph: discovery, the cache, limits and confinement.

use crate::common::{Output, Repo};

pub const POLICY: &str = "apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: tag}
spec:
  rules:
    - name: fixed
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        failureAction: Enforce
        pattern: {spec: {containers: [{image: '!*:latest'}]}}
";

pub fn pod(name: &str, tag: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\nspec:\n  containers:\n    - name: app\n      image: app:{tag}\n"
    )
}

/// The same Pod on the same lines, in the namespace `default`. Flux gives an object none.
pub fn namespaced_pod(name: &str, tag: &str) -> String {
    let metadata = format!("{{name: '{name}', namespace: default}}");
    pod(name, tag).replacen(&format!("name: {name}"), &metadata, 1)
}

/// A chart with one Pod, named after the release, whose tag is a value.
pub fn chart(repo: &Repo, folder: &str) {
    repo.write(format!("{folder}/Chart.yaml"), "apiVersion: v2\nname: web\nversion: 1.0.0\n")
        .write(format!("{folder}/values.yaml"), "tag: '1'\n")
        .write(
            format!("{folder}/templates/pod.yaml"),
            pod("{{ .Release.Name }}", "{{ .Values.tag }}"),
        );
}

/// `cluster status namespace name` for what does not pass.
pub fn findings(output: &Output) -> Vec<String> {
    let mut rows = output.rows(
        "results",
        &["/cluster", "/status", "/resource/namespace", "/resource/name", "/change"],
    );
    rows.sort();
    rows
}

fn overlays() -> Repo {
    let repo = Repo::new();
    repo.write("policy.yaml", POLICY)
        .write("base/kustomization.yaml", "resources: [pod.yaml]\n")
        .write("base/pod.yaml", pod("web", "latest"))
        .write("live/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]\n")
        .write("live/patch.yaml", pod("web", "1"))
        .write("trial/kustomization.yaml", "resources: [../base]\n");
    repo
}

#[test]
fn overlays_are_alternatives_and_bases_and_tests_are_not_judged() {
    let repo = overlays();
    chart(&repo, "chart");
    repo.write("tests/kyverno-test.yaml", "name: a\n")
        .write("tests/bad.yaml", pod("bad", "latest"));
    let output = repo.scan(&["--show", "all"]);
    let mut rows = output.rows("results", &["/entryPoint", "/status", "/location/path"]);
    rows.sort();
    assert_eq!(
        rows,
        [
            "chart pass chart/templates/pod.yaml",
            "live pass base/pod.yaml",
            "trial fail base/pod.yaml"
        ]
    );
}

#[test]
fn a_named_file_is_plain_and_a_named_kustomization_is_built() {
    let repo = overlays();
    assert_eq!(repo.scan(&["policy.yaml", "base/pod.yaml"]).status, 1);
    assert_eq!(repo.scan(&["policy.yaml", "live"]).status, 0);
}

#[test]
fn a_second_scan_starts_no_renderer_and_an_edit_only_what_it_reaches() {
    let repo = overlays();
    let runs = |flags: &[&str]| {
        repo.scan(&[flags, &["--verbose"]].concat()).stderr.matches("running ").count()
    };
    assert_eq!(runs(&[]), 2, "the version, and the overlay that has a patch");
    assert_eq!(runs(&[]), 0);
    repo.commit().edit("live/patch.yaml", "app:1", "app:2");
    assert_eq!(runs(&["--base", "main"]), 1);
}

#[test]
fn the_report_is_the_same_at_any_number_of_threads() {
    let scan = |jobs| Repo::from_fixture("origins").scan(&["--jobs", jobs, "--show", "all"]).stdout;
    assert_eq!(scan("1"), scan("8"));
}

#[test]
fn a_build_that_breaks_fixes_and_deletes_nothing() {
    let repo = overlays();
    repo.commit().edit("base/pod.yaml", "spec:", "spec: [");
    let output = repo.scan(&["--base", "main"]);
    assert_eq!((output.status, findings(&output)), (2, vec![]));
    assert_eq!(
        output
            .rows("problems", &["/code", "/location/path"])
            .iter()
            .filter(|it| *it == "parse-failed base/pod.yaml")
            .count(),
        1
    );
    assert!(!output.stdout.contains("DELETE"));
}

#[test]
fn a_missing_program_is_one_message() {
    let repo = overlays();
    let output = Output::of(
        repo.preadmit().args(["scan", "--format", "json", "--allow-empty"]).env("PATH", ""),
    );
    assert_eq!((output.status, output.problem_codes()), (2, vec!["program-missing".into()]));
}

#[test]
fn nothing_outside_the_repository_is_read() {
    let outside = Repo::new();
    outside.write("pod.yaml", pod("outsider", "latest"));
    let absolute = outside.path().join("pod.yaml").display().to_string();
    let relative = format!("../../{}/pod.yaml", outside.path().file_name().unwrap().display());
    for kustomization in [
        format!("resources: ['{absolute}']"),
        format!("Resources: ['{relative}']"),
        format!("configMapGenerator: [{{name: a, FILES: ['a={relative}']}}]"),
        format!(
            "generators: ['{{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {{name: a}}, files: [{relative}]}}']"
        ),
        format!(
            "helmGlobals: {{chartHome: .}}\nhelmCharts: [{{name: web, valuesFile: '{relative}'}}]"
        ),
        #[cfg(unix)]
        "resources: [link]".into(),
    ] {
        let repo = Repo::new();
        chart(&repo, "app/web");
        repo.write("app/kustomization.yaml", &kustomization);
        #[cfg(unix)]
        std::os::unix::fs::symlink(&relative, repo.path().join("app/link")).unwrap();
        let output = repo.run(&["render"]);
        assert!(
            output.stderr.contains("outside the repository"),
            "{kustomization}: {}",
            output.stderr
        );
        assert!(!output.stdout.contains("outsider"));
    }
}

#[test]
fn plugins_are_not_run_and_missing_remotes_cost_only_themselves() {
    let repo = overlays();
    repo.write(
        "trial/plugin.yaml",
        "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}\n",
    );
    repo.write(
        "trial/kustomization.yaml",
        "resources: [../base, 'https://git.invalid/a/b//c?ref=v1']\ngenerators: [plugin.yaml]\n",
    );
    let output = repo.scan(&[]);
    assert_eq!(output.problem_codes(), ["not-checked", "not-checked"]);
    assert_eq!(findings(&output), ["default fail default web"]);
}

#[test]
fn a_chart_is_told_of_the_crds_of_its_cluster() {
    let repo = Repo::new();
    chart(&repo, "chart");
    let guard = "{{ if .Capabilities.APIVersions.Has \"a.test/v1/Probe\" }}\n";
    repo.write("chart/templates/probe.yaml", format!("{guard}{}{{{{ end }}}}", pod("probe", "1")));
    assert!(!repo.run(&["render"]).stdout.contains("probe"));
    repo.write("crd.yaml", "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: probes.a.test}\nspec: {group: a.test, names: {kind: Probe}, versions: [{name: v1}]}\n");
    assert!(repo.run(&["render"]).stdout.contains("name: probe\n"));
}

#[test]
fn the_configuration_sets_clusters_values_and_excludes() {
    let repo = overlays();
    chart(&repo, "chart");
    repo.write("edge.yaml", "tag: latest\n").write(".preadmit.yaml", "policies: [policy.yaml]\nexclude: [trial]\nclusters:\n- {name: live, entryPoints: [live]}\n- name: edge\n  entryPoints: [{path: chart, namespace: shop, releaseName: cart, values: [edge.yaml]}]\n");
    assert_eq!(findings(&repo.scan(&[])), ["edge fail shop cart"]);
    assert_eq!(repo.scan(&["--cluster", "live"]).status, 0);
    assert!(repo.scan(&["--cluster", "egde"]).stdout.contains("did you mean `edge`?"));
    repo.edit(".preadmit.yaml", "exclude", "exlude");
    let output = repo.scan(&[]);
    assert!(output.status == 2 && output.stdout.contains("did you mean `exclude`?"));
}

/// Tells its process id and never ends.
#[cfg(target_os = "linux")]
const STUCK: &str = "echo $$ >pid.new; mv pid.new pid; exec sleep 600";

/// Renders a chart with this script for `helm`.
#[cfg(target_os = "linux")]
fn with_helm(repo: &Repo, script: &str) -> std::process::Command {
    use std::os::unix::fs::PermissionsExt;
    chart(repo, "chart");
    repo.write(".bin/helm", format!("#!/bin/sh\n[ $1 = version ] && exit\n{script}\n"));
    std::fs::set_permissions(repo.path().join(".bin/helm"), PermissionsExt::from_mode(0o755))
        .unwrap();
    let mut command = repo.preadmit();
    command.arg("render").env("PATH", format!("{}/.bin:/usr/bin:/bin", repo.path().display()));
    command
}

#[cfg(target_os = "linux")]
fn eventually(is_so: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        is_so()
    })
}

#[cfg(target_os = "linux")]
fn stuck_one_ends(repo: &Repo) -> bool {
    let status = format!("/proc/{}/status", repo.read("pid").trim());
    eventually(|| std::fs::read_to_string(&status).map_or(true, |it| it.contains("zombie")))
}

#[test]
#[cfg(target_os = "linux")]
fn endless_complaints_end_at_the_limit_on_output() {
    let output = Output::of(&mut with_helm(&Repo::new(), "exec yes complaint >&2"));
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("wrote more than the limit of 128 MiB"), "{}", output.stderr);
}

#[test]
#[cfg(target_os = "linux")]
fn a_renderer_and_its_children_end_at_the_time_limit() {
    let (repo, wrapper) = (Repo::new(), format!("sh -c '{STUCK}'\necho"));
    let output = Output::of(with_helm(&repo, &wrapper).env("PREADMIT_RENDER_TIMEOUT", "2"));
    assert!(
        output.status == 2 && output.stderr.contains("past the limit of 2 s"),
        "{}",
        output.stderr
    );
    assert!(stuck_one_ends(&repo));
}

#[test]
#[cfg(target_os = "linux")]
fn neither_a_renderer_nor_its_children_outlive_a_killed_scan() {
    for script in [STUCK.to_owned(), format!("sh -c '{STUCK}'\necho")] {
        let repo = Repo::new();
        let mut scan =
            with_helm(&repo, &script).env("TMPDIR", repo.path().join(".bin")).spawn().unwrap();
        let has_started = eventually(|| repo.path().join("pid").exists());
        scan.kill().and_then(|()| scan.wait()).unwrap();
        assert!(has_started && stuck_one_ends(&repo), "{script}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_renderer_ends_at_the_memory_limit_even_behind_a_wrapper() {
    let repo = Repo::new();
    let wrapper = format!("'{}' \"$@\"\nexit $?", which::which("helm").unwrap().display());
    let mut render = with_helm(&repo, &wrapper);
    render.env("PREADMIT_RENDER_MEMORY", "200");
    assert!(Output::of(&mut render).stdout.contains("image: app:1"));

    // The loops keep helm running until it is measured.
    let template = "{{ $text := repeat 300000000 \"x\" }}{{ $list := until 100000 }}\
        {{ range $list }}{{ range $list }}{{ end }}{{ end }}# {{ len $text }}";
    repo.write("chart/templates/large.yaml", template);
    let Output { status, stderr, .. } = Output::of(&mut render);
    assert!(status == 2 && stderr.starts_with("error: chart/Chart.yaml:1: "), "{stderr}");
    assert!(stderr.contains("`helm` used more memory than the limit of 200 MiB"), "{stderr}");
}

#[test]
fn a_generators_new_hash_makes_no_finding_new_and_its_denied_creation_blocks() {
    let repo = Repo::new();
    repo.write("policy.yaml", POLICY.replace("[Pod]", "[ConfigMap]"));
    repo.write("app/kustomization.yaml", "configMapGenerator: [{name: a, literals: [b=1]}]\n");
    repo.commit().edit("app/kustomization.yaml", "b=1", "b=2");
    let output = repo.scan(&["--base", "main"]);
    let rows = output.rows("results", &["/change", "/deniesUpdate"]);
    assert_eq!((output.status, rows), (1, vec!["existing true".into()]));
    assert!(output.problem_codes().contains(&"rollout-denied".into()));

    repo.edit("policy.yaml", "Enforce", "Audit").commit().edit(
        "app/kustomization.yaml",
        "b=2",
        "b=3",
    );
    assert_eq!(repo.scan(&["--base", "main", "--fail-on", "audit"]).status, 0);
}

#[test]
fn a_mistake_in_a_patch_or_an_empty_variable_is_shown_at_its_line() {
    let repo = overlays();
    repo.edit("live/patch.yaml", "  name: web", "\tname: web")
        .write(".preadmit.yaml", "variables:\n  TAG:\n");
    let rows = repo.scan(&[]).rows("problems", &["/code", "/location/path", "/location/line"]);
    for wanted in ["config-invalid .preadmit.yaml 2", "parse-failed live/patch.yaml 4"] {
        assert!(rows.contains(&wanted.into()), "{rows:?}");
    }
}

#[test]
fn what_is_meant_for_a_missing_base_does_not_cost_the_rest() {
    let repo = overlays();
    repo.write("live/patch.yaml", format!("{}---\n{}", pod("theirs", "2"), pod("web", "3")));
    repo.write(
        "live/kustomization.yaml",
        "resources: [../base, 'https://git.invalid/a/b//c?ref=v1']
patches: [{path: patch.yaml}]
configMapGenerator: [{name: theirs, behavior: merge, literals: [a=b]}]
",
    );
    let output = repo.run(&["render", "live"]);
    assert!(output.status == 0 && output.stdout.contains("app:3"), "{}", output.stderr);
}

#[test]
fn a_chart_at_the_top_leaves_the_policies_beside_it_in_sight() {
    let repo = Repo::new();
    chart(&repo, ".");
    repo.write("policies/tag.yaml", POLICY).write("values.yaml", "tag: latest\n");
    assert_eq!(findings(&repo.scan(&[])), ["default fail default web"]);
}
