use crate::engine::case::{About, Case};
use crate::engine::model::Model;
use crate::engine::model::api_token::ApiVolume;
use crate::engine::phases::Check;
use crate::engine::run::Run;
use crate::engine::view::VolumeType;

pub const CHECK: Check = Check::Look(check);

const NOT_ALLOWED: Case = Case::fault("volume-type/not-allowed").denied_at_strict();
const REMOVED: Case = Case::fault("volume-type/removed").denied_at_strict();
const DEPRECATED: Case = Case::advice("volume-type/deprecated");

/// For a type that is on its way out: the minor version from which it does not work, if there is one, and the way out.
fn decline(kind: VolumeType) -> Option<(Option<u32>, &'static str)> {
    use VolumeType::*;
    const ANY_CLAIM: &str = "use a PersistentVolumeClaim";
    Some(match kind {
        ConfigMap | Secret | DownwardApi | Projected | EmptyDir | HostPath => return None,
        PersistentVolumeClaim | Ephemeral | Csi | Nfs | Iscsi | Fc | Image => return None,
        FlexVolume => (None, "use a CSI driver"),
        AwsElasticBlockStore => (None, "use a PersistentVolumeClaim on ebs.csi.aws.com"),
        AzureDisk => (None, "use a PersistentVolumeClaim on disk.csi.azure.com"),
        AzureFile => (None, "use a PersistentVolumeClaim on file.csi.azure.com"),
        GcePersistentDisk => (None, "use a PersistentVolumeClaim on pd.csi.storage.gke.io"),
        Cinder => (None, "use a PersistentVolumeClaim on cinder.csi.openstack.org"),
        VsphereVolume => (None, "use a PersistentVolumeClaim on csi.vsphere.vmware.com"),
        PortworxVolume => (None, "use a PersistentVolumeClaim on pxd.portworx.com"),
        GitRepo => (Some(33), "clone into an emptyDir from an init container"),
        Cephfs | Rbd => (Some(31), "use a PersistentVolumeClaim on Ceph CSI"),
        Glusterfs => (Some(26), ANY_CLAIM),
        Flocker | Quobyte | Storageos => (Some(25), ANY_CLAIM),
        ScaleIo => (Some(22), ANY_CLAIM),
        PhotonPersistentDisk => (Some(16), ANY_CLAIM),
    })
}

fn check(model: &Model<'_>, run: &mut Run<'_>) {
    let context = model.context;
    let allowed = context.policy.volume_types.as_deref();
    // The API server's token volume is not the author's choice.
    let api_volume = allowed.and_then(|_| ApiVolume::find(model.pod)).map(|api| api.volume);
    let has_reached = |minor| context.facts.minor_version().is_none_or(|cluster| cluster >= minor);
    for (index, volume) in model.pod.volumes.indexed() {
        let is_listed = allowed.is_none_or(|types| volume.kind.is_some_and(|kind| types.contains(&kind)));
        let (removal, way_out) = volume.kind.and_then(decline).unzip();
        let (case, state) = match removal {
            _ if !is_listed && api_volume != Some(index) => (NOT_ALLOWED, "is not allowed by the policy".into()),
            Some(Some(minor)) if has_reached(minor) => (REMOVED, format!("does not work since Kubernetes 1.{minor}")),
            Some(Some(minor)) => (DEPRECATED, format!("stops working in Kubernetes 1.{minor}")),
            Some(None) => (DEPRECATED, "is deprecated".into()),
            None => continue,
        };
        let api_says_so = is_listed && removal.flatten().is_some() && run.pass.at_admission;
        if !api_says_so || run.denies(case) {
            let message = format!("volume {:?}: type {:?} {state}", volume.name, volume.kind_key);
            let help = way_out.unwrap_or("use one of the policy's volumeTypes, or have this one added");
            run.report(case, About::name(&volume.name).and(&volume.kind_key), volume.source_pointer(""), message, help);
        }
    }
}
