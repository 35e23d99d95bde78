package archive

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxLinkChain is the number of links that Linux follows for one path.
const maxLinkChain = 40

var (
	errFileAndFolder = errors.New("one path is both a file or link and a folder")
	errLinkLeaves    = errors.New("it is a link that leads outside; replace it with a copy")
	errLinkLoop      = errors.New("it is a link that leads in a loop; remove it")
)

// A node is a folder if it has children, a link if it has a link, and otherwise a file.
type node struct {
	parent   *node
	children map[string]*node
	content  []byte
	link     *link
	// open is set while a folder is being copied, to find a link that leads back into it.
	open bool
}

func (n *node) isFolder() bool { return n.children != nil }

type link struct {
	from *node // the folder that path is relative to
	path string

	resolved bool
	target   *node // nil if it dangles
}

// A builder collects entries and then resolves their links, as a file system would.
// Its callers pass clean paths, and charge the budget for each entry that they add.
type builder struct {
	root   *node
	budget *Budget
}

func newBuilder(b *Budget) *builder {
	return &builder{root: &node{children: map[string]*node{}}, budget: b}
}

func (b *builder) addFolder(name string) error {
	if name == "." {
		return nil
	}
	return b.add(name, &node{children: map[string]*node{}})
}

func (b *builder) addFile(name string, content []byte) error {
	return b.add(name, &node{content: content})
}

func (b *builder) addSymlink(name, target string) error {
	if len(target) > maxPathBytes {
		return errLongPath
	}
	if target = toSlash(target); path.IsAbs(target) || hasDriveLetter(target) {
		return errLinkLeaves
	}
	return b.add(name, &node{link: &link{path: target, resolved: target == ""}})
}

// addHardLink takes a target that is relative to the root.
func (b *builder) addHardLink(name, target string) error {
	target, err := cleanPath(target)
	if errors.Is(err, errLongPath) || errors.Is(err, errDeepPath) {
		return err
	}
	if err != nil {
		return errLinkLeaves
	}
	// It shares what the target is now, even if a later entry replaces that.
	existing := b.root
	for part := range strings.SplitSeq(target, "/") {
		if existing = existing.children[part]; existing == nil {
			break
		}
	}
	switch {
	case existing != nil && target == name: // GNU tar writes this for a path that is given twice.
		return nil
	case existing == nil || existing.isFolder() || existing.link != nil:
		return b.add(name, &node{link: &link{from: b.root, path: target}})
	default:
		if err := b.budget.spend(len(existing.content), 0); err != nil {
			return err
		}
		return b.addFile(name, existing.content)
	}
}

func (b *builder) add(name string, n *node) error {
	if name == "." {
		return errFileAndFolder
	}
	if isAppleDouble(name) && !n.isFolder() {
		return nil
	}
	folder, err := b.makeParents(name)
	if err != nil {
		return err
	}
	base := path.Base(name)
	switch old := folder.children[base]; {
	case old != nil && old.isFolder() != n.isFolder():
		return errFileAndFolder
	case old != nil && old.isFolder():
		return nil
	}
	if n.link != nil && n.link.from == nil {
		n.link.from = folder
	}
	n.parent, folder.children[base] = folder, n
	return nil
}

// makeParents returns the folder of name. Folders with no entry of their own take memory too, so it charges for them.
func (b *builder) makeParents(name string) (*node, error) {
	folder, parts := b.root, strings.Split(name, "/")
	for _, part := range parts[:len(parts)-1] {
		child := folder.children[part]
		if child == nil {
			if err := b.budget.spend(0, 1); err != nil {
				return nil, err
			}
			child = &node{parent: folder, children: map[string]*node{}}
			folder.children[part] = child
		}
		if !child.isFolder() {
			return nil, errFileAndFolder
		}
		folder = child
	}
	return folder, nil
}

// follow returns the file or folder that n leads to, or nil if there is none. Each link is resolved once.
func follow(n *node, chain int) (*node, error) {
	if n == nil || n.link == nil {
		return n, nil
	}
	if !n.link.resolved {
		if chain == maxLinkChain {
			return nil, errLinkLoop
		}
		target, err := walk(n.link.from, n.link.path, chain+1)
		if err != nil {
			return nil, err
		}
		n.link.target, n.link.resolved = target, true
	}
	return n.link.target, nil
}

// walk goes step by step, because ".." after a link is the parent of the link's target.
func walk(at *node, relative string, chain int) (*node, error) {
	for part := range strings.SplitSeq(relative, "/") {
		if at == nil || !at.isFolder() {
			return nil, nil
		}
		switch part {
		case "", ".":
		case "..":
			if at = at.parent; at == nil {
				return nil, errLinkLeaves
			}
		default:
			var err error
			if at, err = follow(at.children[part], chain); err != nil {
				return nil, err
			}
		}
	}
	return at, nil
}

func (b *builder) tree() (Tree, error) {
	tree := Tree{}
	if err := b.copyFolder(tree, b.root, "", false); err != nil {
		return nil, err
	}
	return tree, nil
}

// copyFolder adds the files below folder to tree. It goes in order, so that an archive always gives the same error.
func (b *builder) copyFolder(tree Tree, folder *node, prefix string, viaLink bool) error {
	folder.open = true
	defer func() { folder.open = false }()
	for _, base := range slices.Sorted(maps.Keys(folder.children)) {
		name, child := prefix+base, folder.children[base]
		target, err := b.resolve(name, child, viaLink)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", quote(name), err)
		case target == nil:
		case !target.isFolder():
			tree[name] = target.content
		default:
			if err := b.copyFolder(tree, target, name+"/", viaLink || child.link != nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolve returns what n stands for, and charges for it if it is a copy. A few links to
// folders that hold links could otherwise make billions of files.
func (b *builder) resolve(name string, n *node, viaLink bool) (*node, error) {
	target, err := follow(n, 0)
	if err != nil || (!viaLink && n.link == nil) {
		return target, err
	}
	if target == nil {
		return nil, b.budget.spend(0, 1)
	}
	if target.open {
		return nil, errLinkLoop
	}
	if _, err := cleanPath(name); err != nil {
		return nil, err
	}
	return target, b.budget.spend(packedSize(name, len(target.content)), 1)
}
