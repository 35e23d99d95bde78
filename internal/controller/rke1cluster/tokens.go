package rke1cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// tokenMemory saves listings, and tells strays from a token that dependants may still hold.
type tokenMemory struct {
	// beforeMint are the tokens from before a mint that has not succeeded yet, if minting is set.
	beforeMint []string
	minting    bool
	// minted is our latest token. It was first seen published at publishedAt, in place of predecessor.
	minted, predecessor string
	publishedAt         time.Time
	// swept says that sweptFor is the only token left.
	swept    bool
	sweptFor string
}

// tokenDescription carries the mark: Rancher ignores a token's name and labels.
func tokenDescription(owner string) string { return "provider-clusters " + owner }

// markedTokens names the resource's tokens, whichever process minted them.
func (e *external) markedTokens(ctx context.Context) ([]string, error) {
	tokens, err := e.client.Tokens(ctx)
	var names []string
	for _, token := range tokens {
		if token.Description == tokenDescription(e.owner()) {
			names = append(names, token.ID)
		}
	}
	return names, err
}

// revokeTokens revokes the resource's tokens, apart from those to keep.
func (e *external) revokeTokens(ctx context.Context, keep ...string) error {
	if _, err := e.scope.Bound(e.binding()); err != nil {
		return err
	}
	names, err := e.markedTokens(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return slices.Contains(keep, name) }) {
		if err := e.client.DeleteToken(ctx, name); err != nil {
			return err
		}
		e.scope.Event("RevokedToken", "Revoked "+name)
	}
	return nil
}

// mintToken first revokes what its failed attempts may have left, so that lost replies do not pile tokens up.
func (e *external) mintToken(ctx context.Context, ttl time.Duration, published string) (token rancher.Token, err error) {
	m := &e.memory.tokens
	if m.minting {
		err = e.revokeTokens(ctx, m.beforeMint...)
	} else {
		m.beforeMint, err = e.markedTokens(ctx)
	}
	if err != nil {
		return token, err
	}
	m.minting, m.swept = true, false
	if token, err = e.client.CreateToken(ctx, e.cluster.ID, tokenDescription(e.owner()), ttl); err != nil {
		return token, err
	}
	_, secret, _ := strings.Cut(token.Value, ":")
	e.scope.Hidden().Add(token.Value, secret)
	*m = tokenMemory{minted: token.ID, predecessor: published}
	return token, nil
}

// sweepTokens leaves only the published token, once dependants have had time to follow it.
func (e *external) sweepTokens(ctx context.Context, published renewal.Record) error {
	m := &e.memory.tokens
	if m.swept && m.sweptFor == published.ID {
		return nil
	}
	since := published.IssuedAt
	if published.ID != "" && published.ID == m.minted {
		if m.publishedAt.IsZero() {
			if err := e.revokeTokens(ctx, published.ID, m.predecessor); err != nil {
				return err
			}
			m.publishedAt = time.Now()
			m.swept, m.sweptFor = m.predecessor == "", published.ID
		}
		since = m.publishedAt
	}
	_, overlap := e.terms()
	if remaining := overlap - time.Since(since); remaining > 0 {
		if !m.swept {
			e.scope.RequeueWithin(remaining)
		}
		return nil
	}
	if err := e.revokeTokens(ctx, published.ID); err != nil {
		return err
	}
	m.swept, m.sweptFor = true, published.ID
	return nil
}
