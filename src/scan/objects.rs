//! Writes objects as a YAML stream: what is deployed, or all that a cluster holds after the change.

use std::io::{self, Write};

use foldhash::HashMap;
use rayon::prelude::*;

use super::cluster_inputs::{ClusterInputs, Hooks, Simulation};
use super::state_file;
use super::workspace::Workspace;
use crate::cluster::{Cluster, Effect, Sender, SyncResult};
use crate::kube::{Object, Operation};
use crate::secrets::{SecretMask, is_secret};
use crate::value::{Value, to_yaml};

/// How many objects are turned into text at one time, which bounds the memory for that text.
const BATCH: usize = 1024;

/// The point on its way into the cluster at which an object is written.
#[derive(Clone, Copy)]
pub enum ObjectStage {
    Rendered,
    /// With defaults and mutations, as validation sees it.
    Mutated,
}

pub fn write_deployed(
    workspace: &Workspace<'_>,
    stage: ObjectStage,
    out: &mut dyn Write,
) -> io::Result<()> {
    for cluster in &workspace.clusters {
        if workspace.clusters.len() > 1 {
            writeln!(out, "# cluster: {}", cluster.name.escape_debug())?;
        }
        match stage {
            ObjectStage::Rendered => {
                let mask = cluster.mask(workspace.options, &Cluster::default());
                write_stream(rendered(workspace, cluster), &mask, out)?;
            }
            ObjectStage::Mutated => {
                let simulation = workspace.simulate(
                    cluster,
                    Hooks { observer: None, on_progress: &|| {} },
                    None,
                );
                let mask = cluster.mask(workspace.options, &simulation.cluster);
                let objects = mutated(cluster, &simulation.head);
                write_stream(mask_copied_values(objects, &mask, &simulation), &mask, out)?;
            }
        }
    }
    Ok(())
}

/// Writes the state file, which `--snapshot` reads back.
pub fn write_state(
    workspace: &Workspace<'_>,
    simulation: &Simulation,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (Some(cluster), state) = (workspace.clusters.last(), &simulation.cluster) else {
        return Ok(());
    };
    let header = state.coverage().map(|it| it.to_header(state.objects().count()));
    let objects = header.into_iter().chain(state.objects().cloned()).collect();
    let mask = cluster.mask(workspace.options, state);
    let objects = mask_copied_values(objects, &mask, simulation).into_par_iter();
    write_stream(objects.map(state_file::annotate_unknown_values).collect(), &mask, out)
}

fn rendered(workspace: &Workspace<'_>, cluster: &ClusterInputs) -> Vec<Value> {
    let (inputs, mut state) = (&cluster.head.inputs, Cluster::default());
    state.learn_kinds(inputs);
    let deployed = inputs.iter().filter(|input| input.is_deployed);
    deployed
        .map(|it| state.namespaced(&it.object, &it.namespace, workspace.options.admission_mode()))
        .collect()
}

fn mutated(cluster: &ClusterInputs, sync: &SyncResult) -> Vec<Value> {
    let mut applied: Vec<_> =
        sync.objects.iter().filter(|it| it.sender == Sender::Repository).collect();
    applied.retain(|it| !matches!(it.request, Some((Operation::Delete, _))));
    applied.sort_by_key(|resource| resource.source);
    let objects = applied.into_iter().filter_map(|resource| {
        let source = Some(&cluster.sources[resource.source?]).filter(|it| it.is_deployed)?;
        let mut object = resource.object.clone();
        // Drop the simulated `uid` and `generation`; the API server assigns its own.
        for key in ["uid", "generation"] {
            if source.manifest.object.at(&["metadata", key]).is_null() {
                object.remove(&["metadata", key]);
            }
        }
        Some(object)
    });
    objects.collect()
}

/// Masks the values that policies have copied out of Secrets into other objects.
fn mask_copied_values(
    mut objects: Vec<Value>,
    mask: &SecretMask,
    simulation: &Simulation,
) -> Vec<Value> {
    let syncs = || simulation.base.iter().chain([&simulation.head]);
    let mut policy_by_object = HashMap::default();
    for Effect { bound_rule, trigger, after, .. } in syncs().flat_map(|sync| &sync.effects) {
        if is_secret(trigger) || bound_rule.may_read_secrets {
            policy_by_object.insert(after.key(), &bound_rule.policy.document);
        }
    }
    // An object that is denied or not sent is mutated too, but its mutations are not effects.
    let resources = syncs().flat_map(|sync| &sync.objects);
    for resource in resources.filter(|it| it.is_denied() || it.request.is_none()) {
        let mut writing = resource.results.iter().filter(|it| !it.outcome.outputs.is_empty());
        if let Some(result) = writing.find(|it| it.bound_rule.may_read_secrets) {
            policy_by_object.insert(resource.object.key(), &result.bound_rule.policy.document);
        }
    }
    for object in objects.iter_mut().filter(|_| !policy_by_object.is_empty()) {
        if let Some(policy) = policy_by_object.get(&object.key()) {
            *object = mask.copied_into(object, policy);
        }
    }
    objects
}

fn write_stream(objects: Vec<Value>, mask: &SecretMask, out: &mut dyn Write) -> io::Result<()> {
    for batch in objects.chunks(BATCH) {
        let texts: Vec<_> =
            batch.par_iter().map(|it| to_yaml(&mask.object(it, &Value::Null))).collect();
        texts.into_iter().try_for_each(|text| write!(out, "---\n{}", text?))?;
    }
    Ok(())
}
