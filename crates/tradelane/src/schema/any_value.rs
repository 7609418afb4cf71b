//! A value of any type, which takes no allocation if it is small.

use std::any::Any;

use smallbox::space::S4;
use smallbox::{SmallBox, smallbox};

/// An `Option`, so that the value can be moved out from behind a reference.
trait Slot: Any + Send + Sync {
    fn get(&self) -> &dyn Any;
}

impl<T: Any + Send + Sync> Slot for Option<T> {
    fn get(&self) -> &dyn Any {
        self.as_ref().expect("taking the value consumes the slot")
    }
}

pub(crate) struct AnyValue(SmallBox<dyn Slot, S4>);

impl AnyValue {
    pub fn new<T: Any + Send + Sync>(value: T) -> Self {
        Self(smallbox!(Some(value)))
    }

    pub fn get(&self) -> &dyn Any {
        self.0.get()
    }

    /// Takes the value out if it is a `T`, and otherwise gives it back.
    pub fn take<T: Any>(mut self) -> Result<T, Self> {
        (&mut *self.0 as &mut dyn Any).downcast_mut().and_then(Option::take).ok_or(self)
    }
}
