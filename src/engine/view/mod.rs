//! A borrowed view of the few fields that rules read, with the API server's defaults applied.
//!
//! Nothing is ever written back from it: changes leave as edits against the object as it was read,
//! so the fields that the view lacks survive.

mod change;
mod checked;
mod container;
mod index;
mod list;
mod mount;
mod object;
mod pod;
mod projection;
mod quantity;
mod text;
mod volume;
mod volume_type;
mod workload;
mod written_source;

pub use self::change::{Change, Place, annotation_pointer};
use self::checked::Checked;
pub use self::container::{Container, Limits, Role, Security};
pub use self::index::{ContainerIndex, Index, Indexed, ItemIndex, MountIndex, Slot, SourceIndex, VolumeIndex};
pub use self::list::{List, Pairs};
pub use self::mount::{Mount, Propagation};
pub use self::object::{Kind, Object, api_group};
pub use self::pod::{Mounting, Pod};
pub use self::projection::{Item, Projection, Source, SourceKind};
pub use self::quantity::Quantity;
pub use self::text::{Quoted, Text, some_of};
pub use self::volume::{ClaimSource, Content, EmptyDir, Volume};
pub use self::volume_type::VolumeType;
pub use self::workload::{Copies, RepeatedKey, Workload};
