package main

import "testing"

func TestEveryMutantAppliesToTheSource(t *testing.T) {
	for _, m := range mutants {
		if _, _, err := m.apply("../../.."); err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
	}
}
