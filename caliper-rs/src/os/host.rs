//! The host's cores: how busy they are, and what control groups leave this process of them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use caliper_data::profile::cores::{CoreSet, Quota};

/// Each core's clock ticks since the host started. Empty if the system does not tell.
pub struct Ticks(Vec<CoreTicks>);

struct CoreTicks {
    core: u32,
    idle: u64,
    all: u64,
}

impl Ticks {
    pub fn now() -> Self {
        Self::parse(&fs::read_to_string("/proc/stat").unwrap_or_default())
    }

    fn parse(stat: &str) -> Self {
        let core = |line: &str| {
            let (core, ticks) = line.strip_prefix("cpu")?.split_once(' ')?;
            // The fields after these count the time of guests a second time.
            let ticks = ticks.split_ascii_whitespace().take(8);
            let ticks: Vec<u64> = ticks.map(|it| it.parse().ok()).collect::<Option<_>>()?;
            Some(CoreTicks {
                core: core.parse().ok()?,
                // With nothing to do, and waiting for a disk.
                idle: ticks.get(3..5)?.iter().sum(),
                all: ticks.iter().sum(),
            })
        };
        Self(stat.lines().filter_map(core).collect())
    }

    pub fn cores(&self) -> u32 {
        self.0.len() as u32
    }

    /// The share of the time since `earlier` in which `cores` ran any program.
    pub fn busy_since(&self, earlier: &Self, cores: &CoreSet) -> Option<f64> {
        let sums = |ticks: &Self| {
            let chosen = ticks.0.iter().filter(|each| cores.contains(each.core));
            chosen.fold((0, 0), |sum, each| (sum.0 + each.idle, sum.1 + each.all))
        };
        let ((idle, all), (idle_before, all_before)) = (sums(self), sums(earlier));
        let all = all.checked_sub(all_before).filter(|&ticks| ticks > 0)?;
        Some(1.0 - idle.saturating_sub(idle_before).min(all) as f64 / all as f64)
    }
}

/// The tightest limit on processor time among this process's control groups and their parents.
pub fn quota() -> Option<Quota> {
    let read = |file| fs::read(file).map(|text| String::from_utf8_lossy(&text).into_owned());
    let groups = read("/proc/self/cgroup").ok()?;
    tightest_quota(&groups, &read("/proc/self/mountinfo").ok()?)
}

fn tightest_quota(groups: &str, mounts: &str) -> Option<Quota> {
    let has_cpu = |list: &str| list.split(',').any(|controller| controller == "cpu");
    let group = |is_wanted: &dyn Fn(&str) -> bool| {
        groups.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            is_wanted(controllers).then_some(Path::new(path))
        })
    };
    let in_mount = |line: &str| {
        let (place, kind) = line.split_once(" - ")?;
        let group = match kind.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => group(&str::is_empty)?,
            ["cgroup", _, options] if has_cpu(options) => group(&has_cpu)?,
            _ => return None,
        };
        // A container may see only the part of the hierarchy below `root`.
        let mut fields = place.split(' ').skip(3);
        let (root, folder) = (fields.next()?, Path::new(fields.next()?));
        let groups = group.strip_prefix(root).ok()?.ancestors();
        tightest(groups.filter_map(|group| quota_in(&folder.join(group))))
    };
    tightest(mounts.lines().filter_map(in_mount))
}

fn tightest(quotas: impl Iterator<Item = Quota>) -> Option<Quota> {
    // Of equal ones the last, which is the outermost: more ranks share it.
    quotas.max_by(|a, b| b.cores.total_cmp(&a.cores))
}

/// Version 2 writes `max` for no limit, and version 1 writes -1.
fn quota_in(group: &Path) -> Option<Quota> {
    let read = |name| fs::read_to_string(group.join(name)).ok();
    let version_1 = || Some(read("cpu.cfs_quota_us")? + " " + &read("cpu.cfs_period_us")?);
    let text = read("cpu.max").or_else(version_1)?;
    let mut fields = text.split_ascii_whitespace();
    let mut microseconds = || fields.next()?.parse::<u64>().ok().filter(|&it| it > 0);
    Some(Quota {
        cores: microseconds()? as f64 / microseconds()? as f64,
        group: group.metadata().ok()?.ino() as u32,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cores_of_quota(groups: &str, root: &str, kind: &str, files: &[(&str, &str)]) -> Option<f64> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = folder.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let folder = folder.path().display();
        let mounts = format!("1 0 8:1 / / rw - ext4 disk rw\n2 1 0:9 {root} {folder} rw - {kind}");
        tightest_quota(groups, &mounts).map(|quota| quota.cores)
    }

    #[test]
    fn a_parents_quota_binds_in_version_2() {
        let files = [
            ("job/cpu.max", "150000 100000\n"),
            ("job/step/cpu.max", "400000 100000\n"),
            ("job/step/task/cpu.max", "max 100000\n"),
            ("other/cpu.max", "10000 100000\n"),
        ];
        let quota = |groups| cores_of_quota(groups, "/", "cgroup2 none rw", &files);
        assert_eq!(quota("0::/job/step/task\n"), Some(1.5));
        assert_eq!(quota("0::/\n"), None);
    }

    #[test]
    fn a_container_of_version_1_sees_its_own_group_as_the_top() {
        let groups = "3:cpuset:/\n2:cpu,cpuacct:/docker/a1\n0::/\n";
        let quota = |limit| {
            let files = [("cpu.cfs_quota_us", limit), ("cpu.cfs_period_us", "100000")];
            cores_of_quota(groups, "/docker/a1", "cgroup none rw,cpu,cpuacct", &files)
        };
        assert_eq!((quota("50000\n"), quota("-1\n")), (Some(0.5), None));
    }

    #[test]
    fn only_the_allowed_cores_count_as_busy() {
        let before = Ticks::parse("cpu  9 9 9 9 9\ncpu0 5 0 0 5 0\ncpu1 0 0 0 10 0\nintr 4");
        let after = Ticks::parse("cpu  9 9 9 9 9\ncpu0 65 0 15 20 10\ncpu1 0 0 0 110 0\n");
        let busy = |list| after.busy_since(&before, &CoreSet::parse(list).unwrap());
        assert_eq!((busy("0"), busy("0-1")), (Some(0.75), Some(0.375)));
        assert_eq!((after.cores(), busy("7")), (2, None));
    }
}
