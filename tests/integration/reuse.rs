//! Sharing work between clusters and revisions never changes a byte of the report.

use fastrand::Rng;

use crate::common::{Output, Repo};

const SEEDS: u64 = 24;
const CLUSTERS: usize = 4;

/// Each policy reads something other than its request, or acts on other objects.
const POLICIES: &str = r#"
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: checks}
spec:
  validationFailureAction: ACTION
  rules:
  - name: tier
    match: {any: [{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {tier: strict}}}}]}
    validate: {pattern: {metadata: {labels: {owner: '?*', team: '?*'}}}}
  - name: registry
    match: {any: [{resources: {kinds: [Pod]}}]}
    context: [{name: settings, configMap: {name: settings, namespace: shop}}]
    validate: {pattern: {spec: {containers: [{image: '{{ settings.data.registry }}/*'}]}}}
  - name: has-service
    match: {any: [{resources: {kinds: [Deployment]}}]}
    context:
    - name: names
      apiCall: {urlPath: /api/v1/namespaces/shop/services, jmesPath: 'items[].metadata.name'}
    validate:
      deny: {conditions: [{key: '{{ request.object.metadata.name }}', operator: AnyNotIn, value: '{{ names }}'}]}
  - name: unique-port
    match: {any: [{resources: {kinds: [Service]}}]}
    context:
    - name: ports
      apiCall: {urlPath: /api/v1/services, jmesPath: 'items[].spec.ports[].port'}
    validate:
      deny: {conditions: [{key: '{{ request.object.spec.ports[].port }}', operator: AnyIn, value: '{{ ports }}'}]}
  - name: by-whom
    match: {any: [{resources: {kinds: [Service]}, clusterRoles: [limited]}]}
    validate: {deny: {}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: additions}
spec:
  rules:
  - name: team
    match: {any: [{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {adds: team}}}}]}
    mutate: {patchStrategicMerge: {metadata: {labels: {+(team): TEAM}}}}
  - name: account
    match: {any: [{resources: {kinds: [Service], names: [app-1]}}]}
    generate: {apiVersion: v1, kind: ServiceAccount, name: made, namespace: shop, data: {}}
---
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: few-replicas}
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  validations: [{expression: "object.spec.replicas < 3 || 'tier' in namespaceObject.metadata.labels"}]
"#;

/// What a cluster may have besides the shared files. Each changes what admission makes of them.
const EXTRAS: [&str; 9] = [
    "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: shop}, spec: {hard: {pods: '2'}}}",
    "{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: shop}, spec: {limits: [{type: Container, max: {cpu: 100m}}]}}",
    "{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: shop}}",
    "{apiVersion: v1, kind: Service, metadata: {name: app-3, namespace: shop}, spec: {ports: [{port: 80}]}}",
    "{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e, namespace: shop}, spec: {exceptions: [{policyName: checks, ruleNames: ['*']}], match: {any: [{resources: {kinds: [Deployment, Pod], names: ['app-0*']}}]}}}",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: kyverno, namespace: kyverno}, data: {resourceFilters: '[Service,*,*]'}}",
    "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: limited}, subjects: [{kind: ServiceAccount, name: kustomize-controller, namespace: flux-system}]}",
    "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.shop.test}, spec: {group: shop.test, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: 1}}}}}]}}",
    "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: invalid}, spec: {rules: [{name: a}]}}",
];

fn pick<'a>(random: &mut Rng, items: &[&'a str]) -> &'a str {
    items[random.usize(..items.len())]
}

fn write_policies(repo: &Repo, random: &mut Rng) {
    let policies = POLICIES.replace("ACTION", pick(random, &["Audit", "Enforce"]));
    repo.write("policies/all.yaml", policies.replace("TEAM", pick(random, &["a", "b"])));
}

fn write_app(repo: &Repo, number: usize, random: &mut Rng) {
    let labels =
        pick(random, &["app: a", "app: a, owner: b", "app: a, owner: b, team: c", "owner: b"]);
    let pod =
        pick(random, &["hostPID: true", "serviceAccountName: runner", "serviceAccountName: made"]);
    let (image, replicas) = (pick(random, &["one.test", "two.test"]), random.u8(..4));
    let metadata = format!("metadata: {{name: app-{number}, namespace: shop}}");
    let mut text = format!(
        "apiVersion: apps/v1\nkind: Deployment\n{metadata}\nspec:\n  replicas: {replicas}\n  \
         selector: {{matchLabels: {{app: a}}}}\n  template:\n    metadata: {{labels: {{{labels}}}}}\n    \
         spec: {{{pod}, containers: [{{name: a, image: {image}/a, resources: {{limits: {{cpu: 1}}}}}}]}}\n---\n\
         apiVersion: shop.test/v1\nkind: Widget\n{metadata}\nsize: {replicas}\n"
    );
    if number < 3 && random.u8(..4) > 0 {
        let port = random.u8(80..84);
        text += &format!(
            "---\napiVersion: v1\nkind: Service\n{metadata}\nspec: {{ports: [{{port: {port}}}]}}\n"
        );
    }
    repo.write(format!("apps/{number}.yaml"), text);
}

/// The clusters differ in little, so that a result is reused unless something recorded forbids it.
fn write_cluster(repo: &Repo, number: usize, mut usual: Rng, random: &mut Rng) {
    let differs = random.usize(..4);
    let mut choose = |at: usize, items: &[&'static str]| {
        let usual = pick(&mut usual, items);
        if at == differs { pick(random, items) } else { usual }
    };
    let labels = [
        "tier: strict",
        "tier: strict, adds: team",
        "pod-security.kubernetes.io/enforce: baseline",
    ];
    let (labels, registry) = (choose(0, &labels), choose(1, &["one.test", "two.test"]));
    let extra = choose(differs.max(2), &EXTRAS);
    let own = format!(
        "{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{{labels}}}}}}}\n---\n\
         {{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings, namespace: shop}}, data: {{registry: {registry}}}}}\n---\n{extra}\n"
    );
    repo.write(format!("own/c{number}/all.yaml"), format!("# One cluster's own objects.\n{own}"));
    let sync = |name: &str, path: &str| {
        format!(
            "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
             metadata: {{name: {name}, namespace: flux-system}}\n\
             spec: {{interval: 1m, prune: true, path: {path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}\n"
        )
    };
    let folder = format!("clusters/c{number}");
    repo.write(format!("{folder}/flux-system/sync.yaml"), sync("flux-system", &folder));
    let own = sync("own", &format!("own/c{number}"));
    repo.write(
        format!("{folder}/all.yaml"),
        sync("policies", "policies") + &sync("apps", "apps") + &own,
    );
}

fn scan(repo: &Repo, reuse: &str, flags: &[&str]) -> Output {
    let mut command = repo.preadmit();
    Output::of(command.env("PREADMIT_REUSE", reuse).args(["scan", "--format", "json"]).args(flags))
}

#[test]
fn a_report_is_the_same_with_and_without_reuse() {
    let mut changes = std::collections::BTreeSet::new();
    for seed in 0..SEEDS {
        let (repo, random) = (Repo::new(), &mut Rng::with_seed(seed));
        let usual = random.fork();
        write_policies(&repo, random);
        (0..4).for_each(|app| write_app(&repo, app, random));
        (0..CLUSTERS).for_each(|cluster| write_cluster(&repo, cluster, usual.clone(), random));
        repo.commit();
        for _ in 0..random.u8(1..3) {
            match random.u8(..6) {
                0 => write_policies(&repo, random),
                1 => write_app(&repo, random.usize(..5), random),
                2 => _ = repo.write("apps/0.yaml", "# Removed.\n"),
                _ => write_cluster(&repo, random.usize(..CLUSTERS), random.fork(), random),
            }
        }
        let flags = [&["--base", "main"][..], &["--base", "main", "--show", "all"], &[]];
        let flags = flags[seed as usize % flags.len()];
        let (reused, repeated) = (scan(&repo, "on", flags), scan(&repo, "off", flags));
        let lines = reused.stdout.lines().zip(repeated.stdout.lines());
        assert_eq!(lines.clone().find(|(one, other)| one != other), None, "seed {seed}");
        assert_eq!((reused.status, reused.stdout.len()), (repeated.status, repeated.stdout.len()));
        assert_eq!(reused.rows("clusters", &["/name"]).len(), CLUSTERS);
        changes.extend(reused.rows("results", &["/change"]));
    }
    assert_eq!(Vec::from_iter(changes), ["", "existing", "fixed", "new"]);
}

#[test]
fn a_query_of_a_long_list_follows_what_is_generated_in_between() {
    let repo = Repo::new();
    let policy = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: count}\nspec:\n  rules:\n  \
        - name: accounts\n    match: {any: [{resources: {kinds: [Namespace, ConfigMap]}}]}\n    \
        context: [{name: count, apiCall: {urlPath: /api/v1/serviceaccounts, jmesPath: length(items)}}]\n    \
        validate: {message: '{{ count }} accounts', deny: {}}\n  \
        - name: one-more\n    match: {any: [{resources: {kinds: [Namespace]}}]}\n    \
        generate: {apiVersion: v1, kind: ServiceAccount, name: made, namespace: shop, data: {}}\n";
    let object = |kind: &str, name: &str| {
        format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: shop}}\n")
    };
    let accounts: String = (0..40).map(|it| object("ServiceAccount", &format!("a{it}"))).collect();
    let others =
        object("Namespace", "shop") + &object("ConfigMap", "a") + &object("ConfigMap", "b");
    repo.write("policy.yaml", policy).write("all.yaml", accounts + &others);
    let messages = repo.scan(&[]).rows("results", &["/resource/name", "/message"]);
    assert_eq!(messages, ["shop 40 accounts", "a 41 accounts", "b 41 accounts"]);
}

#[test]
fn a_further_cluster_or_a_base_costs_only_what_differs() {
    let evaluated = |repo: &Repo, flags: &[&str]| -> usize {
        let log = scan(repo, "on", &[flags, &["--verbose"]].concat()).stderr;
        let mut counts = log.lines().filter_map(|it| it.split_once("no result to reuse: "));
        counts.next().unwrap().1.parse().unwrap()
    };
    let (repo, random) = (Repo::new(), &mut Rng::with_seed(0));
    repo.write("policies/all.yaml", POLICIES.replace("ACTION", "Audit"));
    (0..20).for_each(|app| write_app(&repo, app, random));
    let add_cluster =
        |number| write_cluster(&repo, number, Rng::with_seed(1), &mut Rng::with_seed(1));
    (0..2).for_each(add_cluster);
    let of_two = evaluated(&repo, &[]);
    assert!(of_two > 40, "{of_two}");

    // Two of a cluster's Kustomizations name its own folders.
    add_cluster(2);
    assert_eq!(evaluated(&repo, &[]), of_two + 2);
    // The head checks some Pods again, since their ServiceAccount has been generated by then.
    let unedited = evaluated(repo.commit(), &["--base", "main"]);
    assert!(unedited < of_two + 12, "{unedited} against {of_two}");
    repo.edit("apps/7.yaml", "size: ", "size: 1");
    assert_eq!(evaluated(&repo, &["--base", "main"]), unedited + 1);
}

/// Each Service gets a generated ConfigMap. `rule` is one more rule of the same policy.
fn with_generated_config_maps(rule: &str) -> Repo {
    let repo = Repo::new();
    let generate = "{name: settings, match: {any: [{resources: {kinds: [Service]}}]}, generate: \
        {apiVersion: v1, kind: ConfigMap, name: '{{ request.name }}', namespace: shop, data: {}}}";
    let policy = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: a}\n";
    repo.write("policy.yaml", format!("{policy}spec:\n  rules:\n  - {generate}\n  - {rule}\n"));
    repo.write(
        "shop.yaml",
        "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {v: a}}\n",
    );
    for name in ["one", "two"] {
        let metadata = format!("metadata: {{name: {name}, namespace: shop, labels: {{v: a}}}}");
        let service =
            format!("apiVersion: v1\nkind: Service\n{metadata}\nspec: {{ports: [{{port: 80}}]}}\n");
        repo.write(format!("{name}.yaml"), service);
    }
    repo.commit();
    repo
}

#[test]
fn an_old_finding_on_what_an_edited_trigger_generates_is_no_weakening() {
    let repo = with_generated_config_maps(
        "{name: owner, match: {any: [{resources: {kinds: [ConfigMap]}}]}, \
         validate: {pattern: {metadata: {labels: {owner: '?*'}}}}}",
    );
    repo.edit("two.yaml", "v: a", "v: b").edit("shop.yaml", "v: a", "v: b");
    let output = repo.scan(&["--base", "main", "--block-on", "weakening"]);
    assert_eq!(output.rows("results", &["/rule", "/change"]), ["owner existing"; 2]);
    assert_eq!((output.status, output.rows("policyChanges", &["/type"])), (0, Vec::new()));
}

#[test]
fn nothing_is_new_in_a_cluster_that_the_change_leaves_alone() {
    // A Service passes this only until its ConfigMap has been generated.
    let repo = with_generated_config_maps(
        "{name: first, match: {any: [{resources: {kinds: [Service]}}]}, context: [{name: count, \
         apiCall: {urlPath: /api/v1/namespaces/shop/configmaps, jmesPath: length(items)}}], validate: \
         {failureAction: Enforce, deny: {conditions: [{key: '{{ count }}', operator: GreaterThan, value: 0}]}}}",
    );
    repo.write("README.md", "Hello");
    for flags in [&["--base", "main"][..], &["--base", "main", "--timings"]] {
        let output = repo.scan(flags);
        assert_eq!(output.rows("results", &["/rule", "/change"]), ["first existing"; 2]);
        assert_eq!(output.status, 0);
    }
}
