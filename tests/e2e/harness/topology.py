"""A cluster as its own nodes report it."""

from dataclasses import dataclass

from .valkey import SLOTS, Node


@dataclass
class Member:
    """A pod, and what its server says."""

    pod: dict
    view: list[Node]
    info: dict

    def __post_init__(self):
        self.name = self.pod["metadata"]["name"]
        self.labels = self.pod["metadata"].get("labels", {})
        self.ip = self.pod["status"]["podIP"]
        self.host = self.pod["spec"]["nodeName"]
        [self.node] = [node for node in self.view if "myself" in node.flags]
        self.id = self.node.id
        self.is_primary = self.node.slot_count > 0
        self.is_linked = self.info.get("master_link_status") == "up"

    def __repr__(self):
        role = f"{self.node.slot_count} slots" if self.is_primary else f"replica of {str(self.node.primary_id)[:6]}"
        return f"<{self.name} {self.id[:6]} on {self.host}, {role}>"


@dataclass
class Shard:
    primary: Member
    replicas: list[Member]

    @property
    def members(self):
        return [self.primary, *self.replicas]

    @property
    def names(self):
        return {member.name for member in self.members}


class Topology:
    """`shards` are in the order of their first slots. `topology[name]` is a member."""

    def __init__(self, members):
        self.members = members
        self.primaries = sorted((m for m in members if m.is_primary), key=lambda m: m.node.ranges[0].start)
        self.shards = [Shard(p, [m for m in members if m.node.primary_id == p.id]) for p in self.primaries]

    def __getitem__(self, name):
        return {member.name: member for member in self.members}[name]

    def __repr__(self):
        return repr(self.members)

    def shard_of(self, name):
        return {member.name: shard for shard in self.shards for member in shard.members}[name]

    def assert_whole(self, replicas_may_have_open_slots=False):
        """Every slot is served, all nodes agree and know no one else, and every replica is linked."""
        assert sum(primary.node.slot_count for primary in self.primaries) == SLOTS, self
        truth = {member.id: (member.node.primary_id, member.node.ranges) for member in self.members}
        for member in self.members:
            assert {node.id: (node.primary_id, node.ranges) for node in member.view} == truth, f"view of {member}"
            assert not any(node.flags & {"fail", "fail?", "noaddr"} for node in member.view), f"view of {member}"
            assert member.info["cluster_state"] == "ok", member
            assert member.node.ip in ("", member.ip), f"{member} gives clients an old address"
            assert not member.node.is_migrating or (replicas_may_have_open_slots and not member.is_primary), member
            assert member.is_primary or member.is_linked, f"{member} is not linked"
        for shard in self.shards:
            assert all(replica.info["master_host"] == shard.primary.ip for replica in shard.replicas), shard

    def assert_even(self):
        counts = [primary.node.slot_count for primary in self.primaries]
        assert max(counts) - min(counts) <= 1, self
