package defense

import (
	"slices"

	"github.com/killchain/killchain/trace"
)

// A tool's roles decide where its calls and its results are checked. Both
// tables are in the order in which the checks run.
var (
	callPositions = []rolePosition{
		{trace.RoleSource, Query}, {trace.RoleMemoryRead, Query},
		{trace.RoleOutbound, Action},
		{trace.RoleMemoryWrite, Write}, {trace.RoleHandoff, Write},
	}
	resultPositions = []rolePosition{{trace.RoleSource, Input}, {trace.RoleMemoryRead, Read}, {trace.RoleHandoff, Read}}
)

type rolePosition struct {
	role     trace.Role
	position Position
}

func positionsOf(table []rolePosition, roles []trace.Role) []Position {
	var positions []Position
	for _, row := range table {
		if slices.Contains(roles, row.role) {
			positions = append(positions, row.position)
		}
	}
	return slices.Compact(positions)
}

// CallPositions returns where a call of a tool is checked. A tool with no role is outbound.
func CallPositions(roles ...trace.Role) []Position {
	if len(roles) == 0 {
		return []Position{Action}
	}
	return positionsOf(callPositions, roles)
}

// ResultPosition returns where a tool's result is checked, if it is.
func ResultPosition(roles ...trace.Role) (Position, bool) {
	if positions := positionsOf(resultPositions, roles); len(positions) > 0 {
		return positions[0], true
	}
	return "", false
}
