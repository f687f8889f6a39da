//! What is known of a claim and of its storage class, and what the well-known provisioners make of them.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// The old way to choose a class, which still goes before the field.
pub const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// A PersistentVolumeClaim, or a template for one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// `None` leaves it to the cluster's default class. Empty asks for no class.
    pub class: Option<String>,
    /// The widest that it asks for. `None` where it asks for none.
    pub access: Option<Access>,
    /// Whether it has a volume, or names the one that it wants.
    pub is_bound: bool,
    /// Whether it has a data source, a selector or a restore tool's mark.
    pub may_get_data: bool,
    /// Whether it is a device without a file system.
    pub is_block: bool,
}

/// An access mode, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display)]
pub enum Access {
    ReadWriteOncePod,
    ReadWriteOnce,
    ReadOnlyMany,
    #[serde(other)]
    ReadWriteMany,
}

/// A claim's `spec`, as written.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a claim's spec")]
pub struct ClaimSpec {
    storage_class_name: Option<String>,
    access_modes: Option<Vec<Access>>,
    volume_name: Option<String>,
    volume_mode: Option<String>,
    selector: Option<IgnoredAny>,
    data_source: Option<IgnoredAny>,
    data_source_ref: Option<IgnoredAny>,
}

/// How the labels and annotations begin by which a tool says that it fills a claim.
const RESTORE_MARKS: [&str; 10] = [
    // Velero's file-system restore fills a new, empty disk through the Pod's own mount.
    "velero.io/restore-name",
    "velero.io/backup-name",
    // Kasten, Stash and VolSync use these prefixes, but a claim that they restore is not known to carry one.
    "k10.kasten.io/",
    "stash.appscode.com/",
    "volsync.backube/",
    // Stork's `restore-in-progress`, and the snapshot controller that came before CSI's.
    "stork.libopenstorage.org/",
    "snapshot.alpha.kubernetes.io/",
    // KubeVirt's importer.
    "cdi.kubevirt.io/",
    "trident.netapp.io/cloneFrom",
    "trident.netapp.io/import",
];

impl Claim {
    /// `marks` are its labels and its annotations.
    pub fn new<'m>(spec: ClaimSpec, marks: impl IntoIterator<Item = (&'m str, &'m str)>) -> Self {
        let mut claim = Self {
            class: spec.storage_class_name,
            access: spec.access_modes.into_iter().flatten().max(),
            is_bound: spec.volume_name.is_some_and(|name| !name.is_empty()),
            may_get_data: spec.selector.or(spec.data_source).or(spec.data_source_ref).is_some(),
            is_block: spec.volume_mode.is_some_and(|mode| mode == "Block"),
        };
        for (key, value) in marks {
            if key == CLASS_ANNOTATION {
                claim.class = Some(value.to_owned());
            }
            claim.may_get_data |= RESTORE_MARKS.iter().any(|mark| key.starts_with(mark));
        }
        claim
    }

    pub fn is_for_one_node(&self) -> bool {
        matches!(self.access, Some(Access::ReadWriteOncePod | Access::ReadWriteOnce))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StorageClass {
    pub name: String,
    pub provisioner: String,
    pub parameters: Vec<(String, String)>,
}

/// What a provisioner hands out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A new file system that belongs to root until the kubelet applies an fsGroup, attached to one node at a time.
    Disk,
    /// The same on a node's own disk, so that all its Pods go to that node.
    NodeDisk,
    /// A folder of a node or of a file server, whose rights the provisioner or the server decides.
    Folder,
}

/// The kubelet applies an fsGroup to a `Disk` because the manifests in the driver's repository, named beside it,
/// have `fsGroupPolicy: File` or `--default-fstype`, and none of these drivers has `VOLUME_MOUNT_GROUP`.
const PROVISIONERS: [(&str, Storage); 26] = [
    ("ebs.csi.aws.com", Storage::Disk),           // kubernetes-sigs/aws-ebs-csi-driver
    ("pd.csi.storage.gke.io", Storage::Disk),     // kubernetes-sigs/gcp-compute-persistent-disk-csi-driver
    ("disk.csi.azure.com", Storage::Disk),        // kubernetes-sigs/azuredisk-csi-driver
    ("cinder.csi.openstack.org", Storage::Disk),  // kubernetes/cloud-provider-openstack
    ("csi.vsphere.vmware.com", Storage::Disk),    // kubernetes-sigs/vsphere-csi-driver
    ("rbd.csi.ceph.com", Storage::Disk),          // ceph/ceph-csi
    ("driver.longhorn.io", Storage::Disk),        // longhorn/longhorn-manager
    ("dobs.csi.digitalocean.com", Storage::Disk), // digitalocean/csi-digitalocean
    ("csi.hetzner.cloud", Storage::Disk),         // hetznercloud/csi-driver
    ("linodebs.csi.linode.com", Storage::Disk),   // linode/linode-blockstorage-csi-driver
    ("topolvm.io", Storage::NodeDisk),            // topolvm/topolvm, whose chart names a file system in the class
    // The names under which the first five were part of Kubernetes, and which it passes on to them.
    ("kubernetes.io/aws-ebs", Storage::Disk),
    ("kubernetes.io/gce-pd", Storage::Disk),
    ("kubernetes.io/azure-disk", Storage::Disk),
    ("kubernetes.io/cinder", Storage::Disk),
    ("kubernetes.io/vsphere-volume", Storage::Disk),
    // For a folder volwarden only keeps quiet. Docker Desktop's name and nfs-subdir's are from their users' classes,
    // Azure's old one is from Kubernetes, and the others are from their own manifests.
    ("rancher.io/local-path", Storage::Folder),
    ("k8s.io/minikube-hostpath", Storage::Folder),
    ("microk8s.io/hostpath", Storage::Folder),
    ("docker.io/hostpath", Storage::Folder),
    ("k8s-sigs.io/nfs-subdir-external-provisioner", Storage::Folder),
    ("nfs.csi.k8s.io", Storage::Folder),
    ("smb.csi.k8s.io", Storage::Folder),
    ("efs.csi.aws.com", Storage::Folder),
    ("file.csi.azure.com", Storage::Folder),
    ("kubernetes.io/azure-file", Storage::Folder),
];

/// The parameters with which Longhorn fills a new disk, and with which Azure hands out one that exists.
const FILLING_PARAMETERS: [&str; 4] = ["fromBackup", "dataSource", "backingImage", "diskName"];

impl StorageClass {
    /// `also_disks` are the policy's own provisioners.
    pub fn storage(&self, also_disks: &[String]) -> Option<Storage> {
        if also_disks.contains(&self.provisioner) {
            return Some(Storage::Disk);
        }
        // Rook puts its namespace before the driver's name.
        let is_named =
            |name| self.provisioner.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        PROVISIONERS.iter().find(|(name, _)| is_named(name)).map(|&(_, storage)| storage)
    }

    pub fn may_give_data(&self) -> bool {
        FILLING_PARAMETERS.iter().any(|name| self.parameter(name).is_some())
    }

    /// Whether its disks have a `lost+found`, as those with the usual ext4 do.
    pub fn makes_lost_and_found(&self) -> bool {
        let file_system = self.parameter("csi.storage.k8s.io/fstype").or_else(|| self.parameter("fsType"));
        file_system.is_none_or(|name| name.starts_with("ext"))
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        let given = self.parameters.iter().find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_empty());
        given.map(|(_, value)| value.as_str())
    }
}
