package gotemplate

// A Host supplies the results that a template cannot compute from its values.
type Host interface {
	// Cluster returns the facts about the target cluster. The template may change them.
	Cluster() map[string]any
	// Password returns the generated password of that name. Its error must not quote the name.
	Password(name string, length int) (string, error)
}

func (s *Set) cluster(*callSite) map[string]any { return s.Host.Cluster() }

func (s *Set) password(_ *callSite, name string, length int) (string, error) {
	password, err := s.Host.Password(name, length)
	if err != nil {
		return "", safeError(err.Error())
	}
	s.secrets.AddValues(password)
	return password, nil
}
