//! Tests that run the `preadmit` binary.
#![expect(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a helper that fails, fails its test"
)]

mod acceptance;
#[cfg(unix)]
mod action_scripts;
mod admission_policies;
mod against_api_server;
mod against_appliers;
mod api_server_plugins;
mod api_server_stage;
mod apiserver;
mod apply_flux;
mod apply_helm;
mod argo_application_sets;
mod argo_jsonnet;
mod argo_sources;
mod background_rules;
mod cel_preconditions;
mod change;
mod checkout;
mod cluster;
mod common;
mod comparison;
mod deletions;
mod discovery;
mod emptiness;
mod exceptions;
mod external;
mod faults;
mod first_screen;
mod fix;
mod fix_reports;
mod fix_rules;
mod fix_sources;
mod flux_downloads;
mod flux_kustomization;
mod flux_release;
mod flux_resource_set;
mod generating_policies;
mod gitops_specs;
mod gitops_targets;
mod go_templates;
mod graph;
mod image_rules;
mod kustomize_shortcuts;
mod kyverno_1_20;
mod kyverno_1_20_additions;
mod kyverno_install;
mod kyverno_permissions;
mod kyverno_settings;
mod library;
mod limits;
mod loopback;
mod migrate;
mod migrate_properties;
mod migrate_rules;
mod policy_reads;
mod publish;
mod pull_request;
mod random_values;
mod readme;
mod rearranged;
mod registry;
mod registry_identities;
mod registry_signatures;
mod released_formats;
mod render_cache;
mod rendering;
mod rendering_changes;
mod rendering_graph;
mod rendering_lifecycle;
mod rendering_omissions;
mod rendering_origins;
mod rendering_remote;
mod reuse;
mod rules;
mod scan;
mod schema_sources;
mod schemas;
mod secrets;
mod secrets_in_renderer_messages;
mod shards;
mod shipping;
mod snapshot;
mod suite;
mod tutorial;
mod unknown_fields;
#[cfg(unix)]
mod unusual_files;
#[path = "../../src/validation/rules/cases.rs"]
mod validation_cases;
mod validation_rules;
mod weakening;
mod work_tree;
