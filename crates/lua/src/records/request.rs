//! A request as a list of changes to an empty one, and back, so that submissions and edits have one set of fields.

use drover_model::{JobRequest, Sharing};
use drover_wire::command::{GresList, LicenseList, Names, UpdateJobs};

/// Has `$each!` deal with every field that both have under one name, by how it says that it is unset.
macro_rules! common_fields {
    ($each:ident, $request:ident, $shape:ident) => {
        $each!(empty $request: name comment admin_comment extra dependency account qos wckey reservation work_dir
            stdin stdout stderr mail_user nice site_factor);
        $each!(empty $shape: constraint prefer required_nodes excluded_nodes tmp_disk_mib contiguous reboot);
        $each!(absent $request: time_limit time_min begin deadline priority requeue);
        $each!(absent $shape: min_nodes max_nodes tasks min_cpus cpus_per_task tasks_per_node min_cpus_per_node
            sockets_per_node cores_per_socket threads_per_core memory);
    };
}

fn unless_default<T: Clone + Default + PartialEq>(value: &T) -> Option<T> {
    (*value != T::default()).then(|| value.clone())
}

pub fn as_changes(request: &JobRequest) -> UpdateJobs {
    let shape = request.shape();
    let mut changes = UpdateJobs {
        partitions: unless_default(&request.partitions).map(|names| Names { names }),
        mail_types: Some(Names { names: request.mail_types.clone() }),
        gres: Some(GresList { gres: shape.gres.clone() }),
        licenses: Some(LicenseList { licenses: shape.licenses.clone() }),
        sharing: Some(shape.sharing).filter(|_| shape.sharing() != Sharing::Default),
        ..UpdateJobs::default()
    };
    macro_rules! take {
        (empty $from:ident: $($field:ident)+) => { $(changes.$field = unless_default(&$from.$field);)+ };
        (absent $from:ident: $($field:ident)+) => { $(changes.$field = $from.$field;)+ };
    }
    common_fields!(take, request, shape);
    if request.hold {
        changes.priority = Some(0);
    }
    changes
}

/// Undoes `as_changes`. A priority of 0 is a hold, and `holds` says whether the user's own stands.
pub fn put_changes(changes: UpdateJobs, request: &mut JobRequest, holds: bool) {
    let (mut shape, priority) = (request.resources.take().unwrap_or_default(), request.priority);
    macro_rules! put {
        (empty $to:ident: $($field:ident)+) => { $($to.$field = changes.$field.unwrap_or_default();)+ };
        (absent $to:ident: $($field:ident)+) => { $($to.$field = changes.$field;)+ };
    }
    common_fields!(put, request, shape);
    request.partitions = changes.partitions.unwrap_or_default().names;
    request.mail_types = changes.mail_types.unwrap_or_default().names;
    shape.gres = changes.gres.unwrap_or_default().gres;
    shape.licenses = changes.licenses.unwrap_or_default().licenses;
    shape.sharing = changes.sharing.unwrap_or_default();
    request.hold = holds;
    if holds {
        request.priority = priority;
    }
    request.resources = Some(shape);
}
