//! The types of volume that Kubernetes has ever had.

use schemars::JsonSchema;
use serde::Deserialize;

/// A volume type, by its key in the Pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum VolumeType {
    ConfigMap,
    Secret,
    #[serde(rename = "downwardAPI")]
    DownwardApi,
    Projected,
    EmptyDir,
    HostPath,
    PersistentVolumeClaim,
    Ephemeral,
    Csi,
    Nfs,
    Iscsi,
    Fc,
    Image,
    FlexVolume,
    AwsElasticBlockStore,
    AzureDisk,
    AzureFile,
    GcePersistentDisk,
    Cinder,
    VsphereVolume,
    PortworxVolume,
    GitRepo,
    Cephfs,
    Rbd,
    Glusterfs,
    Flocker,
    Quobyte,
    Storageos,
    #[serde(rename = "scaleIO")]
    ScaleIo,
    PhotonPersistentDisk,
}
