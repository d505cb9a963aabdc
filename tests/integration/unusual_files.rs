//! File names, links, git formats and output files that few repositories have.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::checkout::Checkout;
use crate::common::{Output, Repo};
use crate::rendering::{POLICY, chart, pod};

fn with_policy() -> Repo {
    let repo = Repo::new();
    repo.write("policies/tag.yaml", POLICY);
    repo
}

fn failing_files(output: &Output) -> Vec<String> {
    let mut rows = output.rows("results", &["/location/path", "/resource/name"]);
    rows.sort();
    rows
}

#[test]
fn an_output_to_an_open_descriptor_keeps_what_the_file_holds() {
    let repo = with_policy();
    repo.write("web.yaml", pod("web", "latest"));
    let (text, markdown) = (repo.run(&["scan"]), repo.run(&["scan", "--format", "markdown"]));
    let (text, markdown) = (text.stdout, markdown.stdout);
    for (path, redirection, wanted) in [
        ("/dev/stdout", ">>log", format!("earlier\n{text}{markdown}later\n")),
        ("/dev/stdout", ">log", format!("{text}{markdown}later\n")),
        ("/dev/stderr", "2>>log", format!("earlier\n{markdown}")),
        ("/dev/fd/3", "3>>log", format!("earlier\n{markdown}")),
    ] {
        repo.write("log", "earlier\n");
        let scan = repo.preadmit();
        let script =
            format!("{{ \"$0\" scan --output markdown={path}; echo later; }} {redirection}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(scan.get_program()).current_dir(repo.path());
        for (name, value) in scan.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        Output::of(&mut shell);
        assert_eq!(repo.read("log"), wanted, "{path} {redirection}");
    }

    let mut scan = repo.preadmit();
    scan.stdout(File::create(repo.path().join("other")).unwrap());
    Output::of(scan.args(["scan", "--output", "markdown=log"]));
    assert_eq!(repo.read("log"), markdown);
}

#[test]
fn junit_holds_no_character_that_xml_forbids() {
    let repo = Repo::new();
    let message = "message: \"a\\uFFFEb\\uFFFFc\"\n        failureAction";
    repo.write("tag.yaml", POLICY.replace("failureAction", message));
    let xml =
        repo.write("\u{fffe}.yaml", pod("web", "latest")).run(&["scan", "-f", "junit"]).stdout;
    assert!(xml.contains("a\u{fffd}b\u{fffd}c") && xml.contains("file=\"\u{fffd}.yaml\""), "{xml}");
    assert!(!xml.contains(['\u{fffe}', '\u{ffff}']), "{xml}");
}

#[test]
fn a_backslash_is_part_of_a_name_in_the_work_tree_and_in_a_commit() {
    let repo = with_policy();
    repo.write(r"a\b.yaml", pod("loose", "latest")).write(r"app/c\d.yaml", pod("built", "latest"));
    repo.write("app/kustomization.yaml", r"resources: ['c\d.yaml']").commit();
    for flags in [&[][..], &["--head", "HEAD"]] {
        let wanted = [r"a\b.yaml loose", r"app/c\d.yaml built"];
        assert_eq!(failing_files(&repo.scan(flags)), wanted, "{flags:?}");
    }
}

/// macOS refuses such names.
#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf_8_are_read_and_told_apart() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    let repo = with_policy();
    repo.write(OsStr::from_bytes(b"d\xe9v/caf\xe8.yaml"), pod("grave", "latest"));
    repo.write(OsStr::from_bytes(b"d\xe9v/caf\xe9.yaml"), pod("acute", "latest")).commit();
    let wanted = ["d\u{fffd}E9v/caf\u{fffd}E8.yaml grave", "d\u{fffd}E9v/caf\u{fffd}E9.yaml acute"];
    for flags in [&[][..], &["--head", "HEAD"]] {
        let output = repo.scan(flags);
        assert_eq!(failing_files(&output), wanted, "{flags:?}");
        assert_eq!((output.status, output.problem_codes()), (1, vec![]));
    }
    assert_eq!(repo.scan(&["--base", "HEAD"]).rows("results", &["/change"]), ["existing"; 2]);
}

#[test]
fn a_link_to_a_folder_is_followed_once() {
    let repo = with_policy();
    repo.write("apps/a.yaml", pod("a", "1")).write("shared/b.yaml", pod("b", "latest"));
    repo.write(".hidden/c.yaml", pod("c", "latest")).write("rules/README", "");
    for (link, target) in [
        ("apps/one", "../shared"),
        ("apps/two", "../shared"),
        ("shared/back", "../apps"),
        ("shared/more", "../.hidden"),
        ("rules/all", "../policies"),
    ] {
        symlink(target, repo.path().join(link)).unwrap();
    }
    repo.commit();
    for flags in [&[][..], &["apps", "--policy", "rules"], &["apps", "rules", "--head", "HEAD"]] {
        let output = repo.scan(flags);
        assert_eq!(failing_files(&output), [".hidden/c.yaml c", "shared/b.yaml b"], "{flags:?}");
        assert_eq!(output.problem_codes(), [""; 0], "{flags:?}");
    }
}

#[test]
fn a_link_that_is_not_followed_is_named() {
    let (repo, outside) = (with_policy(), Repo::new());
    outside.write("a.yaml", pod("outside", "latest"));
    repo.write("apps/a.yaml", pod("a", "1")).write("build/b.yaml", pod("b", "latest"));
    repo.write(".gitignore", "/build\n");
    symlink("../build", repo.path().join("apps/built")).unwrap();
    symlink(outside.path(), repo.path().join("apps/out")).unwrap();
    symlink("..", repo.path().join("apps/up")).unwrap();
    let output = repo.commit().scan(&["apps", "--policy", "policies"]);
    let mut messages = output.problems(&["/message"]);
    messages.sort();
    let wanted = [
        "the link `apps/built` is not followed: it leads to an ignored folder",
        "the link `apps/out` is not followed: it leads outside the repository",
        "the link `apps/up` is not followed: it leads to a folder above itself",
    ];
    assert_eq!((output.status, messages), (0, wanted.map(String::from).into()));
}

#[test]
fn a_link_in_a_chart_or_a_named_kustomization_is_left_to_its_renderer() {
    let repo = with_policy();
    chart(&repo, "chart");
    repo.write("shared/used.yaml", pod("used", "1")).write("shared/other.yaml", pod("b", "latest"));
    repo.write("app/kustomization.yaml", "resources: [shared/used.yaml]");
    repo.write("parts/part.yaml", pod("{{ .Release.Name }}-part", "1"));
    symlink("../shared", repo.path().join("app/shared")).unwrap();
    symlink("../../parts", repo.path().join("chart/templates/parts")).unwrap();
    let output = repo.scan(&["app", "chart", "--policy", "policies", "--show", "all"]);
    assert_eq!(output.rows("results", &["/status"]), ["pass"; 3]);
    assert_eq!(output.problem_codes(), [""; 0]);
}

#[test]
fn a_git_format_that_cannot_be_read_is_named_once_and_needs_no_base() {
    for (format, message) in [
        ("--object-format=sha256", "uses SHA-256, so preadmit cannot read its commits"),
        ("--ref-format=reftable", "keeps its refs as a reftable, which preadmit cannot read"),
    ] {
        let (repo, linked) = (with_policy(), Repo::new());
        repo.git(&["init", "-q", "-b", "main", format]);
        repo.write("web.yaml", pod("web", "latest")).commit();
        repo.git(&["worktree", "add", "--detach", linked.path().to_str().unwrap()]);
        for (repo, flag) in [(&repo, "--base"), (&repo, "--head"), (&linked, "--base")] {
            let Output { status, stderr, .. } = repo.run(&["scan", flag, "main"]);
            assert!(
                stderr.starts_with(&format!("error: the git repository {message};")),
                "{stderr}"
            );
            assert_eq!((status, stderr.matches(':').count()), (2, 1), "{stderr}");
        }
        let in_ci = |flags: &[&str]| {
            let job = [("CI_MERGE_REQUEST_IID", "7"), ("CI_COMMIT_SHA", "0")];
            Output::of(repo.preadmit().envs(job).arg("scan").args(flags)).status
        };
        assert_eq!([repo.scan(&[]).status, in_ci(&[]), in_ci(&["--no-base"])], [1, 2, 1]);
    }
}

#[test]
fn any_other_error_of_libgit2_is_given_once() {
    let repo = Checkout::new();
    repo.git(&["config", "core.repositoryformatversion", "7"]);
    let stderr = repo.run(&["scan", "--base", "main"]).stderr;
    assert_eq!(stderr.matches("unsupported repository version 7").count(), 1, "{stderr}");
}

#[test]
fn the_documents_that_kustomize_drops_after_a_carriage_return_are_reported() {
    let repo = Repo::new();
    let map = |name: &str| format!("apiVersion: v1\rkind: ConfigMap\rmetadata: {{name: {name}}}\r");
    repo.write("app/kustomization.yaml", "resources: [maps.yaml]\n")
        .write("app/maps.yaml", [map("a"), map("b")].join("---\r"));
    assert_eq!(repo.rendered().len(), 1);
    let problems =
        repo.scan(&["--allow-empty"]).problems(&["/severity", "/code", "/location/path"]);
    assert_eq!(problems, ["warning not-checked app/maps.yaml"]);
}
