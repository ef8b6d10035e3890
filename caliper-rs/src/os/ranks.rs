//! The library's own messages between ranks, over whatever carries them.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::os::stderr;

/// Ordered, blocking messages between the ranks of a job.
pub trait Network {
    fn rank(&self) -> u32;
    fn size(&self) -> u32;
    fn send(&self, to: u32, bytes: &[u8]);
    fn receive(&self, from: u32) -> Vec<u8>;
}

/// Merges in order of rank, and gives all ranks the result.
pub fn merge_over_ranks<T: Message>(
    network: &impl Network,
    mut value: T,
    merge: impl Fn(&mut T, T),
) -> T {
    for child in children(network.rank(), network.size()) {
        merge(&mut value, decode(&network.receive(child)));
    }
    if let Some(parent) = parent(network) {
        network.send(parent, &encode(&value));
    }
    broadcast(network, value)
}

/// Rank 0's value.
pub fn broadcast<T: Message>(network: &impl Network, value: T) -> T {
    let bytes = parent(network).map_or_else(|| encode(&value), |parent| network.receive(parent));
    children(network.rank(), network.size()).for_each(|child| network.send(child, &bytes));
    decode(&bytes)
}

/// In a binomial tree, a rank's subtree is the run of ranks that follows it.
fn parent(network: &impl Network) -> Option<u32> {
    let rank = network.rank();
    (rank > 0).then(|| rank & (rank - 1))
}

pub fn children(rank: u32, size: u32) -> impl Iterator<Item = u32> {
    (0..rank.trailing_zeros().min(31))
        .map(move |bit| rank + (1 << bit))
        .take_while(move |&child| child < size)
}

pub trait Message: Serialize + DeserializeOwned + Default {}

impl<T: Serialize + DeserializeOwned + Default> Message for T {}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).unwrap_or_default()
}

pub fn decode<T: Message>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).unwrap_or_else(|cause| {
        stderr::tell(format!("a rank's profile is unreadable ({cause}); build all ranks with one version of caliper-rs"));
        T::default()
    })
}
