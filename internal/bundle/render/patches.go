package render

import (
	"fmt"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/gotemplate"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/patch"
	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// A patchStep is one document of a rendered Patch.
type patchStep struct {
	*patch.Patch

	// output and document give errors their source and line.
	output   *output
	document document.Document
	matched  bool
}

// A patcher applies a job's patches to each object as soon as it is parsed. A patch
// sees one object at a time, so this equals applying each patch to all objects in turn.
type patcher struct {
	namespace string
	steps     []*patchStep
	scopes    patch.Scopes
	// assumedNamespaced are the kinds that a patch has matched only by the default namespace.
	assumedNamespaced []patch.GroupKind
}

// renderPatches executes the patches' templates. They run before the sources, and on a copy
// of the values, so that a patch which calls set cannot change what a source prints.
func (j *job) renderPatches(set *gotemplate.Set, patches []Patch, data map[string]any) error {
	if len(patches) == 0 {
		return nil
	}
	templates := make([]*gotemplate.Template, len(patches))
	for i, p := range patches {
		var err error
		if templates[i], err = j.parse(set, p.source()); err != nil {
			return sourceError(p.source(), err)
		}
	}
	data = jsontree.Clone(data)
	for i, p := range patches {
		if err := j.renderPatch(p, templates[i], data); err != nil {
			return sourceError(p.source(), err)
		}
	}
	return nil
}

// renderPatch executes a patch's template, and adds a step for each document that it prints.
func (j *job) renderPatch(p Patch, template *gotemplate.Template, data map[string]any) error {
	j.progress.reportSource(p.Name)
	target, err := p.Target.Selector()
	if err != nil {
		return err
	}
	out := newOutput(j, p.source(), func(out *output, d document.Document) error {
		if docErr := d.CheckInvisible(document.Typed); docErr != nil {
			return docErr
		}
		parsed, patchErr := patch.New(d.Value, target)
		if patchErr != nil {
			return inDocument(d, patchErr)
		}
		if parsed != nil {
			j.patcher.steps = append(j.patcher.steps, &patchStep{Patch: parsed, output: out, document: d})
		}
		return nil
	})
	return out.execute(template, data)
}

func inDocument(d document.Document, err *patch.Error) *document.Error {
	return &document.Error{Line: d.Line(err.Path...), Reason: err.Reason, Quote: err.Quote}
}

// apply returns the patched object, or nil if a patch deletes it, and the names of the patches that matched.
// origin says where the object comes from.
func (p *patcher) apply(object jsontree.Object, origin Object) (patched jsontree.Object, applied []string, err error) {
	if len(p.steps) == 0 {
		return object, nil, nil
	}
	id := patch.Identify(object)
	for _, step := range p.steps {
		if !p.matches(step, id) {
			continue
		}
		step.matched, applied = true, append(applied, step.output.source.Name)
		var patchErr *patch.Error
		if object, patchErr = step.Apply(object); patchErr != nil {
			return nil, nil, step.failure(patchErr, id, origin)
		}
		if object == nil {
			break
		}
		id = patch.Identify(object)
	}
	p.scopes.Learn(object)
	return object, slices.Compact(applied), nil
}

// matches reports whether step is for an object, either as it is written or with the default namespace that it will get.
func (p *patcher) matches(step *patchStep, id patch.Identity) bool {
	if step.Matches(id) {
		return true
	}
	if id.Namespace != "" {
		return false
	}
	if id.Namespace = p.namespace; !step.Matches(id) || p.scopes.IsClusterScoped(id.GroupKind) {
		return false
	}
	if !slices.Contains(p.assumedNamespaced, id.GroupKind) {
		p.assumedNamespaced = append(p.assumedNamespaced, id.GroupKind)
	}
	return true
}

// assumedWrongly reports whether a CRD, later in the sources, has shown that a patched object gets no namespace after all.
func (p *patcher) assumedWrongly() bool {
	return slices.ContainsFunc(p.assumedNamespaced, p.scopes.IsClusterScoped)
}

// unmatched names the patches that have matched no object.
func (p *patcher) unmatched() []string {
	var names []string
	for _, step := range p.steps {
		if !step.matched {
			names = append(names, fmt.Sprintf("%s line %d", step.output.source.Name, step.output.sourceLine(step.document.Line())))
		}
	}
	return slices.Compact(names)
}

// failure returns an error at the patch's own line, although it arises while a source is being printed.
func (s *patchStep) failure(err *patch.Error, id patch.Identity, origin Object) error {
	docErr := inDocument(s.document, err)
	s.output.locate(docErr)
	reason := fmt.Sprintf("cannot patch %s (%s): %s", describe(id), origin.Origin(), docErr.Message())
	return &gotemplate.Error{Source: s.output.source.Name, Line: docErr.Line, Reason: reason}
}

// describe names an object that has not been validated. It leaves out what is not a valid name, which could be any text.
func describe(id patch.Identity) string {
	text := "an object"
	if kindSyntax.accepts(id.Kind) {
		text = id.Kind
	}
	switch {
	case !nameSyntax.accepts(id.Name):
		return text
	case namespaceSyntax.accepts(id.Namespace):
		return text + " " + id.Namespace + "/" + id.Name
	}
	return text + " " + id.Name
}
