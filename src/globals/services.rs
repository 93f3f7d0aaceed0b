//! Services: objects that are isolated as a whole, together with the objects in their properties. The bridges name the first, such as a
//! container, and give rules for the classes that are to be treated otherwise.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{
    isolation::{enable, make_original, versioned},
    polled::PolledValues,
};
use crate::zend::{Args, Copying, Declared, Property, Result, Search, Shared, Value, Versioned, request_local};

/// An object that has one of these in a property is written for tasks, and they share it.
const COORDINATORS: [&[u8]; 6] =
    [b"Async\\Channel", b"Async\\Deferred", b"Async\\Mutex", b"Async\\Once", b"Async\\Pool", b"Async\\Semaphore"];

/// How the properties of that name are copied. `None` is for one that all tasks share.
type Exceptions = HashMap<Box<[u8]>, Option<Copying>>;

/// The properties of a class of services that are not shared.
type Layout = Shared<Vec<(Declared, Copying)>>;

#[derive(Default)]
struct Rules {
    /// By the name of a class or an interface, or by a namespace, in lower case. `None` is for those whose objects all tasks share.
    by_name: RefCell<HashMap<Box<[u8]>, Option<Exceptions>>>,
    /// By the address of the class.
    layouts: RefCell<HashMap<usize, Option<Layout>>>,
}
request_local!(Rules);

impl Rules {
    /// A rule with properties counts for more than one that shares the object.
    fn work_out(&self, object: &Value) -> Option<Layout> {
        let by_name = self.by_name.borrow();
        let mut rules = Vec::new();
        for name in object.type_names().iter().map(|name| name.to_ascii_lowercase()) {
            let ends = (1..=name.len()).filter(|end| *end == name.len() || name[end - 1] == b'\\');
            rules.extend(ends.filter_map(|end| by_name.get(&name[..end])));
        }
        if !rules.is_empty() && rules.iter().all(|rule| rule.is_none()) {
            return None;
        }
        let member = |declared: Declared| {
            let exception = rules.iter().find_map(|rule| rule.as_ref()?.get(declared.name()));
            Some((declared, exception.copied().unwrap_or(Some(Copying::Value))?))
        };
        Some(Shared::new(Declared::all_of(object).into_iter().filter_map(member).collect()))
    }

    /// `None` if all tasks share the object.
    fn layout(&self, object: &Value) -> Option<Layout> {
        let class = object.class_ptr()?.addr();
        let layout = self.layouts.borrow_mut().entry(class).or_insert_with(|| self.work_out(object)).clone()?;
        Some(layout).filter(|layout| !has_coordinator(object, layout.iter().map(|(declared, _)| *declared)))
    }
}

fn has_coordinator(object: &Value, mut properties: impl Iterator<Item = Declared>) -> bool {
    let is_coordinator = |value: &Value| COORDINATORS.contains(&value.class_name());
    Versioned::of(object).inspect(Versioned::touch);
    is_coordinator(object) || properties.any(|declared| declared.peek(object, is_coordinator))
}

fn is_whole(object: &Value) -> bool {
    Versioned::of(object).is_some_and(|versioned| versioned.is_whole.get())
}

/// With `follows`, a task that inherits no version of one finds the running task's. Otherwise it finds what the object has now.
pub(super) fn isolate_found(mut search: Search, follows: bool) {
    while !search.is_done() {
        isolate_objects(&mut search, follows);
        // Listeners pass state to each other through these, as a service's methods do through its properties.
        for variable in search.take_private_captures().into_iter().filter_map(Property::of_variable) {
            PolledValues::add(variable, true, false);
        }
    }
}

fn isolate_objects(search: &mut Search, follows: bool) {
    while let Some(object) = search.next_object() {
        search.add_captured(&object);
        let layout = Some(&*object).filter(|object| !is_whole(object)).and_then(|object| Rules::get().layout(object));
        let Some((versioned, layout)) = layout.and_then(|layout| Some((versioned(&object)?, layout))) else { continue };
        if follows {
            make_original(&versioned);
        }
        versioned.is_whole.set(true);
        let changeable = layout.iter().filter(|(declared, _)| !declared.is_readonly());
        versioned.add(changeable.map(|(declared, copying)| (*declared, *copying, *copying == Copying::Initial)));
        for (declared, _) in layout
            .iter()
            .filter(|(declared, _)| versioned.copying(*declared).is_none_or(|copying| copying == Copying::Value))
        {
            declared.peek(&object, |value| search.add(value));
        }
    }
}

/// `Async\Internal\isolateServices()`.
pub fn isolate_services(args: Args) -> Result<()> {
    let (services, follows, mut search) = (args.array(0)?, args.optional(1, Args::bool)?, Search::default());
    enable();
    search.add(&services);
    isolate_found(search, follows.unwrap_or(true));
    Ok(())
}

/// `Async\Internal\isWrittenForTasks()`.
pub fn is_written_for_tasks(args: Args) -> Result<bool> {
    Ok(has_coordinator(args.value(0), Declared::all_of(args.value(0)).into_iter()))
}

/// `Async\Internal\addServiceRules()`.
pub fn add_service_rules(args: Args) -> Result<()> {
    let exception = |(property, kind): (Value, Value)| {
        let copying = match kind.as_bytes() {
            Some(b"fresh") => Some(Copying::Initial),
            Some(b"linked") => Some(Copying::Link),
            Some(b"shared") => None,
            _ => return Err(args.value_error(0, "must give each property as \"fresh\", \"linked\" or \"shared\"")),
        };
        Ok((property.as_bytes().unwrap_or_default().into(), copying))
    };
    let rules = Rules::get();
    for (name, rule) in args.array(0)?.entries() {
        let exceptions = rule.table().map(|_| rule.entries().map(exception).collect()).transpose()?;
        rules.by_name.borrow_mut().insert(name.as_bytes().unwrap_or_default().to_ascii_lowercase().into(), exceptions);
    }
    rules.layouts.take();
    Ok(())
}
