"""A bare remote with a sprint on it, and its clones."""

import itertools

from tests.support.repo import Repo


class Remote(Repo):
    """Takes a repository that is set up, and makes it the first clone."""

    def __init__(self, first):
        super().__init__(first.root.with_name("origin.git"))
        self._clones, self._numbers = [], itertools.count(1)
        first.git("init", "-q", "--bare", "-b", "main", self.root)
        self.git("config", "receive.denyNonFastForwards", "true")
        first.git("remote", "add", "origin", self.root)
        first.configure(remote="origin", branch="main")
        first.git("commit", "-qam", "Share the sprint")
        first.git("push", "-qu", "origin", "main")

    def clone(self):
        root = self.root.with_name(f"clone-{next(self._numbers)}")
        self.git("clone", "-q", self.root, root)
        self._clones.append(clone := Repo(root))
        return clone

    def read(self, name="backlog.md"):
        return self.git("show", f"main:{name}") + "\n"

    def push_edit(self, files):
        (clone := self.clone()).commit("An edit", files)
        clone.git("push", "-q")

    def end_processes(self):
        for clone in self._clones:
            clone.end_processes()
